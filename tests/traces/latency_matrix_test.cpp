#include "tests/traces/fixtures.hpp"

namespace potluck::test {
namespace {

std::string matrix_in(const std::string& text) {
  const testbed::LatencyMatrix matrix = testbed::read_latency_matrix(text, "f");
  std::string all = join(matrix.places, "|");
  for (const Duration trip : matrix.round_trips) all += sprint(" {}", trip / 1us);
  return all;
}

TEST_CASE("a matrix is the same however it is laid out") {
  for (const char* text :
       {"from,a,b\na,0,1.5\nb,2,0", ",a,b\nb,2,0\na,0,1.5", "a,b\na,0,1.5\nb,2,0", ";a;b\na;0;1,5\nb;2;0",
        "\ta\tb\na\t\t1.5\nb\t2\t", "# ms\nx, a, b,\na, -, 1.5,\nb, 2, -,\n,,,",
        "\"x;y\",\"a\",\"b\"\n\"a\",\"0\",\"1.5\"\nb,2,0"}) {
    CAPTURE(std::string(text));
    CHECK(matrix_in(text) == "a|b 0 1500 2000 0");
    CHECK(summary_of(text) == "CSV matrix places=2 min_round_trip_ms=1.5 mean_round_trip_ms=1.75 max_round_trip_ms=2");
  }
}

TEST_CASE("places may have any name, or none") {
  CHECK(matrix_in(",\"Lyon, \"\"FR\"\"\"\n\"Lyon, \"\"FR\"\"\",1") == "Lyon, \"FR\" 1000");
  CHECK(matrix_in(",0,1\n0,0,5\n1,6,0") == "0|1 0 5000 6000 0");
  CHECK(matrix_in("0,5\n6,0") == "1|2 0 5000 6000 0");
}

TEST_CASE("a matrix that cannot be right is refused") {
  const auto refused = [](const char* text) { return refusal(testbed::read_latency_matrix, text); };
  CHECK(refused(",a,b\na,0,1") == "f:1: 'b' has a column but no row");
  CHECK(refused(",a,b\na,0,1\nc,1,0") == "f:3: 'c' has a row but no column");
  CHECK(refused(",a,b\na,0,1\na,0,1") == "f:3: 'a' has two rows");
  CHECK(refused(",a,a\na,0,1") == "f:1: 'a' has two columns");
  CHECK(refused(",a,b\na,0,1\nb,1") == "f:3: 'b' has 1 round trip, not 2");
  CHECK(refused(",a,b\na,0,1,5\nb,1,0") == "f:2: 'a' has 3 round trips, not 2");
  CHECK(refused(",a,b\na,0,\nb,1,0") == "f:2: a round trip must be a number, not ''");
  CHECK(refused(",a,b\na,0,-1\nb,1,0") == "f:2: a round trip must be 0 or more, not '-1'");
  CHECK(refused(",a,\"b\na,0,1") == "f:1: a quote is out of place or is not closed");
  CHECK_CONTAINS(refused(",a,b"), "f: needs a row");
}

}  // namespace
}  // namespace potluck::test
