#include "tests/traces/fixtures.hpp"

namespace potluck::test {
namespace {

using namespace std::string_literals;

struct TraceSample {
  std::string text;
  std::string summary;
};

// The first job has the shape of an AVT line.
const std::vector<TraceSample> trace_samples{
    {"; Log\n1 8 0 5 2 -1 -1 2 -1 -1 1 1 1 1 1 1 -1 -1\n2 9 0 1 4 -1 -1 4 -1 -1 1 1 1 1 1 1 -1 -1\n",
     "SWF records=2 usable=2 work_cpu_s=14 max_procs=4 span_s=1"},
    {R"({"schemaVersion": "1.3", "workflow": {"tasks": [{"name": "a", "runtime": 1, "children": ["b", "c"]},
     {"name": "b", "runtime": 4}, {"name": "c", "runtime": 2}]}})"
     "\n",
     "WfFormat 1.3 tasks=3 edges=2 total_work_s=7 critical_path_s=5 files=0 data_bytes=0 tasks_without_work=0"},
    {"<adag version='2.1'>\n<job id='a' runtime='2'><uses file='x' link='input' size='3'/></job>\n</adag>\n",
     "DAX 2.1 tasks=1 edges=0 total_work_s=2 critical_path_s=2 files=1 data_bytes=3 tasks_without_work=0"},
    {"1 8 0 1 1 2 2 3 3 4 4 5 5 6 6 7 7 8\n2 1 6 10\n",
     "AVT hosts=2 intervals=9 joined_intervals=2 mean_up_s=6 span_s=10"},
    {"0 0 7 1 n 1 10 15 0\n1 0 7 1 n 0 15 19 0\n", "FTA hosts=1 intervals=1 joined_intervals=1 mean_up_s=5 span_s=9"},
    {",a,b\na,0,1\nb,3,0\n", "CSV matrix places=2 min_round_trip_ms=1 mean_round_trip_ms=2 max_round_trip_ms=3"},
    {"# Speeds\n 4 \n0.5\n+1.5e0\n", "numbers count=3 min=0.5 mean=2 max=4"},
};

TEST_CASE("each format is recognised, however it was saved") {
  for (const auto& [text, summary] : trace_samples) {
    for (const std::string& saved :
         {text, "\xef\xbb\xbf" + text, with_replaced(text, "\n", "\r\n"), with_replaced(text, "\n", "\r"),
          text + "\n \t\r\n", text.substr(0, text.size() - 1)}) {
      CHECK(summary_of(saved) == summary);
    }
  }
}

TEST_CASE("a damaged file is read or refused by name, and nothing else") {
  for (const TraceSample& sample : trace_samples) {
    for (std::size_t at = 0; at < sample.text.size(); ++at) {
      for (const char* damage : {"", "\n", "-", "\"", ",", "e99", "\xff"}) {
        const std::string head = sample.text.substr(0, at) + damage;
        for (const std::string& text : {head, head + sample.text.substr(at + 1)}) {
          const std::string outcome = refusal([](auto bytes, auto) { return summary_of(bytes); }, text);
          if (outcome != "accepted")
            CHECK_MESSAGE((outcome.starts_with("f:") && outcome == printable(outcome)), outcome);
        }
      }
    }
  }
}

TEST_CASE("what is not a trace is refused") {
  CHECK_CONTAINS(refusal(testbed::read_job_log, "\x1f\x8b\x08\0"s), "gunzip");
  CHECK(refusal(testbed::read_trace, "\xff\xfe\x31\0"s) == "f: is UTF-16; save it as UTF-8");
  CHECK_CONTAINS(refusal(testbed::read_trace, "1\0\n\0"s), "NUL bytes");
  CHECK(refusal(testbed::read_workflow, "\xef\xbb\xbf\r\n") == "f: is empty");
  CHECK(refusal(testbed::read_trace, "# Nothing") == "f: holds only comments");
  CHECK_CONTAINS(refusal(testbed::read_trace, "\nDear reader"), "f:2: 'Dear reader' does not start a job log");
}

TEST_CASE("a list holds one number a line") {
  CHECK(testbed::read_numbers("3\n\n0\n1e3", "f") == std::vector{3.0, 0.0, 1000.0});
  CHECK(refusal(testbed::read_numbers, "1\r\n2\r-3") == "f:3: each line must be 0 or more, not '-3'");
  CHECK(refusal(testbed::read_numbers, "1 2") == "f:1: each line must be a number, not '1 2'");
  CHECK(refusal(testbed::read_numbers, "inf") == "f:1: each line must be a number, not 'inf'");
  CHECK(refusal(testbed::read_numbers, "# Nothing") == "f: holds no numbers");
}

}  // namespace
}  // namespace potluck::test
