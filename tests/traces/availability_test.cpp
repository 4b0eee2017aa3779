#include "tests/traces/fixtures.hpp"

namespace potluck::test {
namespace {

std::string hosts_in(const std::string& text) {
  const testbed::Availability trace = testbed::read_availability(text, "f");
  std::string all = sprint("{} in {}:", trace.intervals, to_seconds(trace.length));
  for (const auto& host : trace.hosts) {
    all += " [" + host.name;
    for (const auto& up : host.up) all += sprint(" {}-{}", to_seconds(up.begin), to_seconds(up.end));
    all += "]";
  }
  return all;
}

std::string availability_refusal(const std::string& text) { return refusal(testbed::read_availability, text); }

const std::string short_header = "node_id event_start_time event_end_time event_type\n";

TEST_CASE("AVT intervals are sorted and joined") {
  CHECK(hosts_in("# Comment\nz\t5\t 30 40 2.5 10 10 20 12 15 50 50\nnever 0\n") == "5 in 50: [z 2.5-20 30-40] [never]");
  CHECK(hosts_in("a 1 1700000010 1700000020\nb 1 1700000000 1700000005") == "2 in 20: [a 10-20] [b 0-5]");
  CHECK(hosts_in("never 0") == "0 in 0: [never]");
}

TEST_CASE("AVT that cannot be right is refused") {
  CHECK_CONTAINS(availability_refusal("a 1 0 5\nb 2 0 5 7"), "f:2: host 'b' needs a count");
  CHECK_CONTAINS(availability_refusal("a 9223372036854775809 0 5"), "f:1: host 'a' needs a count");
  CHECK_CONTAINS(availability_refusal("a"), "f:1: host 'a' needs a count");
  CHECK(availability_refusal("a 1 0 5\na 0") == "f:2: host 'a' is listed twice");
  CHECK(availability_refusal("a 1 50 6") == "f:1: the interval from '50' to '6' runs backwards");
  CHECK(availability_refusal("a 1 -2 6") == "f:1: a time must be 0 or more, not '-2'");
  CHECK_CONTAINS(availability_refusal("a 1 0 1e19"), "f:1: a time is over 100 years");
}

TEST_CASE("FTA columns are found by name or by position") {
  const std::string expected = "2 in 30: [7 0-10 20-30]";
  const std::string events = "7 120 130 1\n7 100 110 1\n7 110 120 0\n";
  CHECK(hosts_in(short_header + events) == expected);
  CHECK(hosts_in("# " + short_header + events) == expected);
  CHECK(hosts_in("#" + short_header + events) == expected);
  CHECK(hosts_in("0\t 0\t 7\t 1\t lab pc\t 1\t \t\t100\t \t\t110\tNULL\n1 0 7 1 NULL 1 120 130 NULL\n") == expected);
  CHECK(hosts_in("0 0 7 1 n 1 0 5 NULL\n0 0 7 2 n 1 5 9 NULL\n") == "2 in 9: [1/7 0-5] [2/7 5-9]");
}

TEST_CASE("an FTA node is down while any of its components is") {
  CHECK(hosts_in("0 0 7 1 n 1 0 100 0\n0 1 7 1 n 1 0 40 0\n1 1 7 1 n 0 40 60 0\n2 1 7 1 n 0 80 80 0\n"
                 "3 1 7 1 n 0 90 120 0\n0 0 3 1 m 0 5 6 0\n") == "2 in 120: [7 0-40 60-90] [3]");
}

TEST_CASE("an FTA file of only failures means that nodes are up otherwise") {
  CHECK(hosts_in(short_header + "a 10 20 0\nb 30 40 0\nb 35 50 0\na 60 70 0\n") == "0 in 60: [a 10-50] [b 0-20 40-60]");
}

TEST_CASE("an FTA event without an end lasts until the next") {
  CHECK(hosts_in(short_header + "a 0 NULL 0\na 10 \\N 1\nb 5 30 1\nb NULL 99 1\nb 0 99 NULL\n") ==
        "2 in 30: [a 10-30] [b 5-30]");
}

TEST_CASE("FTA that cannot be right is refused") {
  CHECK(availability_refusal(short_header + "a 0 5 1\na 5 9") == "f:3: the event has 3 fields, not 4");
  CHECK(availability_refusal(short_header + "a 0 5 2") == "f:2: event_type must be 0 for down or 1 for up, not '2'");
  CHECK(availability_refusal(short_header + "NULL 0 5 1") == "f:2: the event has no node_id");
  CHECK(availability_refusal(short_header) == "f: holds no events");
  CHECK(availability_refusal("event_type event_start_time\n1 0") == "f:1: the header has no column node_id");
}

}  // namespace
}  // namespace potluck::test
