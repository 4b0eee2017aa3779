// WfCommons' WfFormat. Each version's keys are accepted whichever version a file states.

#include <nlohmann/json.hpp>
#include <strings.h>

#include <set>
#include <span>

#include "testbed/traces/formats.hpp"
#include "testbed/traces/workflow_builder.hpp"

namespace potluck::testbed {
namespace {

// The library parses and destroys without recursion, but copies, compares and prints with it: do none of those.
using Json = nlohmann::json;

[[noreturn]] void refuse_json(const Spot& spot, std::string_view message) {
  for (const std::string_view preamble_end : {"] ", " - "}) {
    const std::size_t found = message.find(preamble_end);
    if (found != std::string_view::npos) message.remove_prefix(found + preamble_end.size());
  }
  constexpr std::size_t longest = 100;
  spot.fail("is not valid JSON: {}", printable(message.substr(0, std::min(message.find("; last read"), longest))));
}

Json parse_json(const TraceText& file) {
  try {
    return Json::parse(file.text);
  } catch (const Json::parse_error& error) {
    refuse_json({&file, error.byte - 1}, error.what());
  } catch (const Json::exception& error) {
    refuse_json({&file}, error.what());
  }
}

// Typed access to an object, for which a member that is null is absent. The library keeps no positions, so
// messages name the task instead of the line.
struct JsonObject {
  const Json* json;
  Spot spot;
  std::string_view task;

  [[noreturn]] void mistyped(std::string_view key, std::string_view expected) const {
    spot.fail("{}{} must be {}", key, task.empty() ? "" : sprint(" in task {}", cited(task)), expected);
  }

  [[nodiscard]] const Json* find(const char* key) const {
    const auto found = json->find(key);
    return found == json->end() || found->is_null() ? nullptr : &*found;
  }

  [[nodiscard]] const char* either(const char* key, const char* older_key) const {
    return find(key) != nullptr ? key : older_key;
  }

  [[nodiscard]] std::string as_text(const Json& value, const char* key) const {
    if (!value.is_string() && !value.is_number()) mistyped(key, "text");
    return value.is_string() ? value.get<std::string>() : value.dump();
  }

  [[nodiscard]] std::string text(const char* key) const {
    const Json* value = find(key);
    return value == nullptr ? "" : as_text(*value, key);
  }

  [[nodiscard]] std::optional<double> number(const char* key) const {
    const Json* value = find(key);
    if (value == nullptr) return std::nullopt;
    if (value->is_number()) return value->get<double>();
    const std::optional<double> quoted = value->is_string() ? parse_real(text(key)) : std::nullopt;
    if (!quoted) mistyped(key, "a number");
    return quoted;
  }

  [[nodiscard]] std::span<const Json> list(const char* key) const {
    const Json* value = find(key);
    if (value == nullptr) return {};
    if (!value->is_array()) mistyped(key, "a list");
    return value->get_ref<const Json::array_t&>();
  }

  [[nodiscard]] std::vector<std::string> texts(const char* key) const {
    std::vector<std::string> all;
    for (const Json& value : list(key)) all.push_back(as_text(value, key));
    return all;
  }

  [[nodiscard]] std::optional<JsonObject> object(const char* key) const {
    const Json* value = find(key);
    if (value == nullptr) return std::nullopt;
    if (!value->is_object()) mistyped(key, "an object");
    return JsonObject{value, spot, task};
  }

  [[nodiscard]] std::vector<JsonObject> objects(const char* key) const {
    std::vector<JsonObject> all;
    for (const Json& value : list(key)) {
      if (!value.is_object()) mistyped(key, "a list of objects");
      all.push_back({&value, spot, task});
    }
    return all;
  }
};

using FileSizes = std::map<std::string, std::optional<double>>;

// The schemas before 1.4 say that `size` is in kilobytes, but the published files hold bytes, and
// WfCommons' own converter renames it without scaling.
std::optional<double> size_of_file(const JsonObject& file) { return file.number(file.either("sizeInBytes", "size")); }

void read_run_time(const JsonObject& task, std::uint32_t step, WorkflowBuilder& builder) {
  if (const auto seconds = task.number(task.either("runtimeInSeconds", "runtime"))) builder.set_work(step, *seconds);
}

void read_task_files(const JsonObject& task, std::uint32_t step, const FileSizes& sizes, WorkflowBuilder& builder) {
  using enum WorkflowBuilder::Use;
  for (const JsonObject& file : task.objects("files")) {
    const std::string link = file.text("link");
    const bool is_input = strcasecmp(link.c_str(), "input") == 0;
    if (!is_input && strcasecmp(link.c_str(), "output") != 0) file.mistyped("link", "input or output");
    const std::string name = file.text("path") + file.text(file.either("name", "id"));
    builder.use_file(step, is_input ? input : output, name, size_of_file(file));
  }
  for (const auto& [key, use] : {std::pair{"inputFiles", input}, std::pair{"outputFiles", output}}) {
    for (const std::string& name : task.texts(key)) {
      const auto size = sizes.find(name);
      builder.use_file(step, use, name, size == sizes.end() ? std::nullopt : size->second);
    }
  }
}

bool have_distinct_names(const std::vector<JsonObject>& tasks) {
  std::set<std::string> names;
  return std::ranges::all_of(tasks,
                             [&names](const JsonObject& task) { return names.insert(task.text("name")).second; });
}

// Tasks go by id from 1.5 on. Before that they go by name, but some files repeat names and rely on ids.
void read_tasks(const JsonObject& holder, bool prefer_ids, WorkflowBuilder& builder) {
  std::vector<JsonObject> tasks = holder.objects(holder.either("tasks", "jobs"));
  const bool by_id = prefer_ids || !have_distinct_names(tasks);
  std::vector<std::string> names;
  for (const JsonObject& task : tasks) {
    names.push_back(task.text(by_id ? task.either("id", "name") : task.either("name", "id")));
    builder.add_alias(builder.add_step(names.back(), task.spot), task.text(by_id ? "name" : "id"));
  }
  FileSizes sizes;
  for (const JsonObject& file : holder.objects("files")) sizes.try_emplace(file.text("id"), size_of_file(file));
  for (std::uint32_t step = 0; step < tasks.size(); ++step) {
    JsonObject& task = tasks[step];
    task.task = names[step];
    for (const std::string& parent : task.texts("parents")) {
      builder.add_parent(step, builder.find_step(parent, "a parent of", names[step], task.spot));
    }
    for (const std::string& child : task.texts("children")) {
      builder.add_parent(builder.find_step(child, "a child of", names[step], task.spot), step);
    }
    read_run_time(task, step, builder);
    read_task_files(task, step, sizes, builder);
  }
}

void read_execution(const JsonObject& execution, WorkflowBuilder& builder) {
  for (JsonObject& task : execution.objects("tasks")) {
    const std::string id = task.text(task.either("id", "name"));
    task.task = id;
    read_run_time(task, builder.find_step(id, "a task of", "execution", task.spot), builder);
  }
}

}  // namespace

Trace parse_wfformat(const TraceText& file) {
  const Json json = parse_json(file);
  const JsonObject root{&json, {&file}};
  const std::optional<JsonObject> workflow = root.object("workflow");
  if (!workflow) root.spot.fail("is JSON but not WfFormat: it has no member named workflow");
  const std::string version = root.text("schemaVersion");
  if (!version.empty() && !(version.starts_with("1.") && parse_real(version))) {
    root.spot.fail("is WfFormat {}, and only 1.x can be read", cited(version));
  }
  WorkflowBuilder builder;
  const std::optional<JsonObject> specification = workflow->object("specification");
  read_tasks(specification.value_or(*workflow), specification.has_value(), builder);
  if (const auto execution = workflow->object("execution")) read_execution(*execution, builder);
  return {version.empty() ? "WfFormat" : "WfFormat " + version,
          std::move(builder).finish(root.text("name"), root.spot)};
}

}  // namespace potluck::testbed
