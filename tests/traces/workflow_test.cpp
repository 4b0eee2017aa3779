#include "tests/traces/fixtures.hpp"

namespace potluck::test {
namespace {

// Each step as "name:seconds", then ^ before each parent, < before each input and > before each output.
std::string steps_in(const std::string& text) {
  const testbed::Workflow workflow = testbed::read_workflow(text, "f");
  std::string all;
  for (const auto& step : workflow.steps) {
    all += sprint("[{}:{}", step.name, to_seconds(step.work));
    for (const auto parent : step.parents) all += " ^" + workflow.steps.at(parent).name;
    for (const auto file : step.inputs)
      all += sprint(" <{}={}", workflow.files.at(file).name, workflow.files[file].bytes);
    for (const auto file : step.outputs)
      all += sprint(" >{}={}", workflow.files.at(file).name, workflow.files[file].bytes);
    all += "]";
  }
  return all;
}

std::string json_tasks(const std::string& tasks) { return R"({"workflow": {"tasks": [)" + tasks + "]}}"; }
std::string dax_of(const std::string& body) { return "<adag>\n" + body + "\n</adag>"; }
std::string workflow_refusal(const std::string& text) { return refusal(testbed::read_workflow, text); }

const std::string two_steps = "[b:2.5 ^a <x=10][a:1 >x=10]";

TEST_CASE("every version of WfFormat gives the same workflow") {
  const std::string oldest = R"({"name": "pair", "schemaVersion": "1.0", "workflow": {"jobs": [
    {"name": "b", "runtime": 2.5, "parents": ["a", "a"], "files": [{"name": "x", "link": "input", "size": 99}]},
    {"name": "a", "runtime": 1, "files": [{"name": "x", "link": "OUTPUT", "size": 10}]}]}})";
  const std::string renamed = with_replaced(oldest, "jobs", "tasks");
  CHECK(steps_in(oldest) == two_steps);
  CHECK(steps_in(renamed) == two_steps);
  CHECK(steps_in(with_replaced(with_replaced(renamed, "runtime", "runtimeInSeconds"), "size", "sizeInBytes")) ==
        two_steps);
  CHECK(steps_in(R"({"schemaVersion": "1.5", "workflow": {
    "specification": {"files": [{"id": "x", "sizeInBytes": 10}], "tasks": [
      {"name": "second", "id": "b", "inputFiles": ["x"], "parents": null},
      {"name": "first", "id": "a", "outputFiles": ["x"], "children": ["b"]}]},
    "execution": {"tasks": [{"id": "a", "runtimeInSeconds": 1}, {"id": "b", "runtimeInSeconds": 2.5}]}}})") ==
        two_steps);
  CHECK(testbed::read_workflow(oldest, "f").name == "pair");
  CHECK(summary_of(oldest) ==
        "WfFormat 1.0 tasks=2 edges=1 total_work_s=3.5 critical_path_s=3.5 files=1 data_bytes=10 tasks_without_work=0");
}

TEST_CASE("WfFormat names parents by name or by id") {
  CHECK(steps_in(json_tasks(R"({"name": "a", "id": 1, "runtime": "4"}, {"name": "b", "parents": [1]})")) ==
        "[a:4][b:0 ^a]");
  const std::string twins = R"({"name": "n", "id": "p", "runtime": 1}, {"name": "n", "id": "q", "parents": ["p"]})";
  CHECK(steps_in(json_tasks(twins)) == "[p:1][q:0 ^p]");
  CHECK(workflow_refusal(json_tasks(twins + R"(, {"id": "r", "parents": ["n"]})")) ==
        "f: 'n', named as a parent of 'r', is several tasks");
}

TEST_CASE("WfFormat that cannot be right is refused") {
  const auto refused = [](const std::string& tasks) { return workflow_refusal(json_tasks(tasks)); };
  CHECK(refused(R"({"name": "a"}, {"name": "a"})") == "f: task 'a' is defined twice");
  CHECK(refused(R"({"name": "a", "children": ["z"]})") == "f: 'z', named as a child of 'a', is not a task");
  CHECK(refused(R"({"name": "a", "parents": ["a"]})") == "f: task 'a' depends on itself through a cycle");
  CHECK(refused(R"({"name": "a", "runtime": true})") == "f: runtime in task 'a' must be a number");
  CHECK(refused(R"({"name": "a", "parents": "b"})") == "f: parents in task 'a' must be a list");
  CHECK(refused(R"({"name": "a", "files": [{"name": "x"}]})") == "f: link in task 'a' must be input or output");
  CHECK(refused(R"({"runtime": 1})") == "f: task number 1 has no id");
  CHECK(refused("") == "f: holds no tasks");
  CHECK_CONTAINS(refused(R"({"name": "a"})"), "f: gives no task a run time");
  CHECK_CONTAINS(refused(R"({"name": "a", "runtime": 1e999})"), "f: is not valid JSON: number overflow");
  CHECK_CONTAINS(refused(R"({"name": "a", "runtime": 2e9}, {"name": "b", "runtime": 2e9})"),
                 "'b' brings the run times");
  CHECK_CONTAINS(workflow_refusal("{\n\"workflow\": {\n\"tasks\": [\n"), "f:3: is not valid JSON: unexpected end");
  CHECK_CONTAINS(workflow_refusal("{}"), "not WfFormat");
  CHECK_CONTAINS(workflow_refusal(R"({"schemaVersion": "2.0", "workflow": {}})"), "only 1.x");
  CHECK_CONTAINS(workflow_refusal("1 2 3"), "neither WfFormat");
}

TEST_CASE("DAX 2 and 3 give the same workflow") {
  CHECK(steps_in(dax_of(R"(<job id="b" runtime="2.5"><uses file="x" link="input" size="99"/></job>
    <job id="a" runtime="1"><uses file="x" link="output" size="10"/></job>
    <child ref="b"><parent ref="a"/></child><child ref="b"><parent ref="a"/></child>)")) == two_steps);
  CHECK(steps_in(R"(<?xml version="1.0"?><!-- Comment --><d:adag xmlns:d="urn:example" version="3.6">
    <d:file name="x"><d:metadata key="size">10</d:metadata></d:file>
    <d:executable name="make"><d:profile namespace="pegasus" key="runtime">1</d:profile></d:executable>
    <d:dax id="b" file="inner.dax"><d:profile namespace="env" key="runtime">7</d:profile>
      <d:profile namespace="pegasus" key="runtime"> 2.5 </d:profile><d:uses name="x" link="input"/></d:dax>
    <d:job id="a" name="make"><d:stdout name="x"/></d:job>
    <d:child ref="b"><d:parent ref="a"/></d:child></d:adag>)") == two_steps);
}

TEST_CASE("DAX has other links, and times that are negative or missing") {
  const std::string text = dax_of(R"(<job id="a" runtime="-0.4"><uses file="x" link="inout" size="-5"/>
    <uses file="y" link="none"/></job><dag id="b" file="inner.dag"/>)");
  CHECK(steps_in(text) == "[a:0 <x=0 >x=0][b:0]");
  CHECK_CONTAINS(summary_of(text), "tasks_without_work=2");
}

TEST_CASE("DAX that cannot be right is refused") {
  const auto refused = [](const std::string& body) { return workflow_refusal(dax_of(body)); };
  CHECK(refused("<job id='a'/>\n<job id='a'/>") == "f:3: task 'a' is defined twice");
  CHECK(refused("<job id='a'/><child ref='a'>\n<parent ref='z'/></child>") ==
        "f:3: 'z', named as a parent of 'a', is not a task");
  CHECK(refused("<job id='after'/>\n<job id='a'/><job id='b'/><child ref='after'><parent ref='a'/></child>"
                "<child ref='a'><parent ref='b'/></child><child ref='b'><parent ref='a'/></child>") ==
        "f:3: task 'a' depends on itself through a cycle");
  CHECK(refused("<job id='a' runtime='1,5'/>") == "f:2: runtime must be a number, not '1,5'");
  CHECK_CONTAINS(refused("<job id='a'><uses file='x' link='in'/></job>"), "f:2: link must be");
  CHECK_CONTAINS(refused("<job id='a' runtime='1'><uses file='x' link='input' size='1e30'/></job>"),
                 "'x' brings the data");
  CHECK_CONTAINS(workflow_refusal("<adag>\n<job id='a'/>\n"), "f:2: is not valid XML");
  CHECK_CONTAINS(workflow_refusal("<adag/>\n<adag/>"), "f:2: more follows");
  CHECK_CONTAINS(workflow_refusal("<html/>"), "f:1: is XML but not DAX");
}

TEST_CASE("depth does not overflow the stack") {
  constexpr int depth = 100'000;
  std::string chain = "<job id='0' runtime='1'/>";
  std::string opening_tags;
  for (int step = 1; step < depth; ++step) {
    chain += sprint("<job id='{0}' runtime='1'/><child ref='{1}'><parent ref='{0}'/></child>", step, step - 1);
    opening_tags += "<a>";
  }
  CHECK_CONTAINS(summary_of(dax_of(chain)), "critical_path_s=100000 ");
  CHECK_CONTAINS(workflow_refusal(dax_of(opening_tags)), "is not valid XML");
  CHECK(workflow_refusal(json_tasks(R"({"name": )" + std::string(depth, '[') + std::string(depth, ']') + "}")) ==
        "f: name must be text");
}

}  // namespace
}  // namespace potluck::test
