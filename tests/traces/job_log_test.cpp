#include "tests/traces/fixtures.hpp"

namespace potluck::test {
namespace {

// From "job submit run cpus requested status", with a comma between records.
std::string swf_of(std::string_view records) {
  std::string text = "; Version: 2.2\n";
  for (const std::string_view record : split(records, ',')) {
    const std::vector<std::string_view> field = split(record, ' ');
    text += sprint("  {} {} -1 {} {} -1 -1 {} -1 -1 {} 1 1 -1 1 -1 -1 -1\n", field.at(0), field.at(1), field.at(2),
                   field.at(3), field.at(4), field.at(5));
  }
  return text;
}

std::string jobs_in(const std::string& text) {
  const testbed::JobLog log = testbed::read_job_log(text, "f");
  std::string all = sprint("{}:", log.records);
  for (const auto& job : log.usable)
    all += sprint(" {}+{}x{}", to_seconds(job.submitted), to_seconds(job.run), job.cpus);
  return all;
}

TEST_CASE("a job is usable if it has a run time and CPUs") {
  CHECK(jobs_in(swf_of("1 0 0 4 4 1,2 1 -1 4 4 5,3 2 9 0 4 1,4 3 9 -1 -1 1,5 4 7.5 2.0 8 0,6 6 9 -1 8 1")) ==
        "6: 0+7.5x2 2+9x8");
  CHECK(jobs_in(swf_of("1 0 0 4 4 1")) == "1:");
}

TEST_CASE("jobs are put in order, and count from the first") {
  CHECK(jobs_in(swf_of("1 1700000009 1 1 1 1,2 1700000001.25 2 1 1 1,3 1700000009 3 1 1 1")) ==
        "3: 0+2x1 7.75+1x1 7.75+3x1");
  CHECK(jobs_in(swf_of("1 -1 1 1 1 1,2 500 2 1 1 1,3 600 3 1 1 1,4 -1 4 1 1 1")) == "4: 0+1x1 0+2x1 100+3x1 100+4x1");
}

TEST_CASE("a job that was swapped out counts once") {
  CHECK(jobs_in(swf_of("1 0 30 2 2 1,1 0 10 2 2 2,1 -1 20 2 2 3")) == "3: 0+30x2");
  CHECK(jobs_in(swf_of("1 0 10 2 2 2,1 -1 20 2 2 3,1 0 30 2 2 1")) == "3: 0+30x2");
  CHECK(jobs_in(swf_of("1 0 10 2 2 2,2 5 1 1 1 1,1 -1 20 2 2 2,1 -1 5 2 2 4")) == "4: 0+35x2 5+1x1");
}

TEST_CASE("GWF has text fields and may have a header") {
  const std::string start = "7\t1100000000\t2\t60\t3\t-1\t-1\t3\t900\t-1\t1\tAda Byron\t\tapp\tq\t-1\ta/b\ta/c";
  const std::string record = start + "\tUNITARY\tx,y;z\t-1\t-1\t-1\t-1\t-1\t-1\t-1\tvo\t\n";
  CHECK(jobs_in("# Comment\nJobID\tSubmitTime\n" + record + record) == "2: 0+60x3 0+60x3");
  CHECK(summary_of(record) == "GWF records=1 usable=1 work_cpu_s=180 max_procs=3 span_s=0");
  CHECK(summary_of(start + std::string(11, '\t')) == summary_of(record));
  CHECK(refusal(testbed::read_job_log, record + start) == "f:2: the record has 18 fields, not 29");
  CHECK(refusal(testbed::read_job_log, with_replaced(record, "\t60", "\t")) ==
        "f:1: the run time must be a number, not ''");
}

TEST_CASE("a job log that cannot be right is refused") {
  const auto refused = [](const std::string& text) { return refusal(testbed::read_job_log, text); };
  CHECK(refused(swf_of("1 0 5 1 1 1") + "2 4 -1 5") == "f:3: the record has 4 fields, not 18");
  CHECK(refused(swf_of("1 0 nan 1 1 1")) == "f:2: the run time must be a number, not 'nan'");
  CHECK(refused(swf_of("1 \x1b 5 1 1 1")) == "f:2: the submit time must be a number, not '\\x1b'");
  CHECK(refused(swf_of("1 1700000000000 5 1 1 1")) == "f:2: the submit time is over 100 years; check its unit");
  CHECK(refused(swf_of("1 0 5 4294967296 1 1")) == "f:2: a job cannot have 4294967296 CPUs");
  CHECK(refused(swf_of("1 0 5 1.5 1 1")) == "f:2: a job cannot have 1.5 CPUs");
  CHECK(refused(swf_of("1 0 3e9 1 1 2,1 0 3e9 1 1 3")) == "f: the parts of job 1 run for over 100 years");
  CHECK(refused("; Version: 2.2\n") == "f: holds no job records");
}

}  // namespace
}  // namespace potluck::test
