#include "node/host/store.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "node/host/folder.hpp"
#include "tests/support/site.hpp"

namespace potluck::test {
namespace {

constexpr JobId the_job{42};

NewResult result_at(std::uint32_t position, std::uint32_t task) { return {the_job, position, {.task = Task{task}}}; }

Rows execute(host::Store& store, const StoreRequest& request) { return store.execute(std::span(&request, 1)).at(0); }

struct Stored {
  Stored() {
    host::Store store(path, AT_FDCWD);
    store.recover();
    LedgerSummary summary{{.id = the_job, .tasks = 9, .succeeded = 1}, {.job = the_job}};
    summary.editions.put(Task{5}, {});
    summary.position = 1;
    execute(store, {{NewJob{std::make_shared<Job>(Job{{.id = the_job}, {"spec"}})}, summary, result_at(1, 5),
                     result_at(2, 9), result_at(3, 2)}});
  }
  Site site;
  std::string path = site.path("ledger.sqlite");
};

TEST_CASE_FIXTURE(Stored, "an unfinished ledger comes back, with the results since its summary") {
  const Recovered recovered = host::Store(path, AT_FDCWD).recover();
  CHECK(recovered.boot == 2);
  const StoredLedger& ledger = recovered.ledgers.at(0);
  CHECK(ledger.spec.body == "spec");
  CHECK(ledger.summary.editions.has(Task{5}, {}));
  REQUIRE(ledger.later_results.size() == 2);
  CHECK(ledger.later_results[0].task == Task{9});
}

TEST_CASE_FIXTURE(Stored, "results are read in order of task") {
  host::Store store(path, AT_FDCWD);
  const Rows rows = execute(store, {.query = SelectResults{the_job, TaskSet::first(8), 10}});
  REQUIRE(rows.results.size() == 2);
  CHECK(rows.results[1].task == Task{5});
}

TEST_CASE_FIXTURE(Stored, "a second result for a task is refused, and its whole request with it") {
  {
    host::Store store(path, AT_FDCWD);
    CHECK_THROWS(execute(store, {{result_at(4, 1), result_at(5, 9)}}));
  }
  CHECK(host::Store(path, AT_FDCWD).recover().ledgers.at(0).later_results.size() == 2);
}

TEST_CASE("a file is kept only if it has the expected hash") {
  const Site site;
  const host::Fd root = host::open_directory(AT_FDCWD, site.path("."));
  for (const char* bytes : {"other bytes", ""}) {
    host::ContentWriter writer({root.get(), the_job}, 0);
    writer.append(bytes);
    CHECK_THROWS(writer.finish(Hash{}));
  }
  CHECK(site.shell("find . -type f").empty());
}

TEST_CASE_FIXTURE(Stored, "a newer format is refused untouched") {
  constexpr off_t last_byte_of_user_version = 63;
  REQUIRE(pwrite(host::open_at(AT_FDCWD, path, O_WRONLY).get(), "\x09", 1, last_byte_of_user_version) == 1);
  const Bytes before = site.read("ledger.sqlite");
  CHECK_THROWS_WITH(host::Store(path, AT_FDCWD), doctest::Contains("newer potluck"));
  CHECK(site.read("ledger.sqlite") == before);
}

}  // namespace
}  // namespace potluck::test
