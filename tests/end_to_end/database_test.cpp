// Real nodes whose database cannot be used.

#include <filesystem>

#include "node/host/home.hpp"
#include "protocol/text.hpp"
#include "tests/support/gated_site.hpp"

namespace potluck::test {
namespace {

TEST_CASE("C2: a node with a damaged database says so, is the same member, and gets its jobs back") {
  const GatedSite site(2);
  const host::Home home(site.pool().home(1));
  const std::string id = site.json({"up", "--json"}).at(0).at("id");
  const Bytes printed = site.output({"run", "seq", "100000"});
  const std::string finished = site.status("last").at("id");
  const std::string running = site.line({"submit", "--array", "1-6", "await-gate go; echo {}"});
  site.line({"down"});

  std::string damage;
  SUBCASE("rubbish") { damage = "yes rubbish | head -c 50000 > $0"; }
  SUBCASE("truncated") { damage = "truncate -s 6000 $0"; }
  SUBCASE("emptied") { damage = ": > $0"; }
  SUBCASE("deleted") { damage = "rm $0"; }
  SUBCASE("in the middle") { damage = "yes | dd of=$0 bs=4096 seek=4 count=3 conv=notrunc iflag=fullblock"; }
  testbed::output_of({{"sh", "-c", damage, home.database()}});
  const Bytes damaged = host::read_file(home.database()).value_or("");

  const Outcome up = site.potluck({"up", "--json"});
  CHECK_CONTAINS(up.err, "has been set aside in '" + home.data() + "/damaged-");
  CHECK(parse_json(up.out).at(0).at("id") == id);
  CHECK(parse_json(up.out).at(0).at("role") == "admin");
  if (!damaged.empty()) CHECK((site.shell(sprint("cat '{}'/damaged-*/ledger.sqlite", home.data())) == damaged));
  site.open("go");
  REQUIRE(eventually([&] { return site.nodes_up() == 2; }));
  CHECK(site.output({"wait", "-k", running}) == numbers_to(6));

  // They are on its own disk again: it can do without the other keeper.
  REQUIRE(eventually([&] { return site.has_files(1); }));
  CHECK(eventually([&] {
    site.line({"down"}, 2);
    const bool has_both = site.json({"jobs", "--json"}).size() == 2 && site.count(finished, "succeeded") == 1;
    if (!has_both) site.line({"up"}, 2);
    return has_both;
  }));
  CHECK((site.output({"wait", finished}) == printed));
}

TEST_CASE("C2: a node says that its database is missing, even if no job had files") {
  const Site site(2, 2, Ports::steady);
  site.line({"down"}, 2);
  std::filesystem::remove(host::Home(site.pool().home(2)).database());
  CHECK_CONTAINS(site.potluck_at(2, {"up"}).err, "is missing or empty");
  CHECK(eventually([&] { return site.nodes_up(2) == 2; }));
}

TEST_CASE("up refuses a database of a newer format, and leaves the home as it was") {
  const Site site(1);
  site.line({"run", "seq", "100000"});
  site.line({"down"});
  const host::Home home(site.pool().home(1));
  // The last byte of SQLite's user_version.
  site.shell(sprint("printf x | dd of='{}' bs=1 seek=63 conv=notrunc", home.database()));
  const std::string listing =
      sprint("find '{}' -type f ! -name node.log | sort | xargs -d '\\n' sha256sum", home.path());
  const Bytes before = site.shell(listing);
  const Outcome outcome = site.potluck({"up", "--slots", "7"});
  CHECK(outcome.status == 1);
  CHECK_CONTAINS(outcome.err, "written by a newer potluck");
  CHECK(site.shell(listing) == before);
}

}  // namespace
}  // namespace potluck::test
