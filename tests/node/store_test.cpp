#include "node/host/store.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "node/host/folder.hpp"
#include "protocol/limits.hpp"
#include "tests/support/site.hpp"

namespace potluck::test {
namespace {

constexpr JobId the_job{42};

NewResult result_at(std::uint32_t position, std::uint32_t task) { return {the_job, position, {.task = Task{task}}}; }

Rows execute(host::Store& store, const StoreRequest& request) { return store.execute(std::span(&request, 1)).at(0); }

NewJob new_job(JobId id, bool own = false) { return {std::make_shared<Job>(Job{{.id = id}, {"spec"}}), {}, own}; }

LedgerSummary summary_of_job(JobId id) { return {{.id = id}, {.job = id}}; }

std::vector<JobId> ids_of(const std::vector<LedgerSummary>& summaries) {
  std::vector<JobId> ids;
  ids.reserve(summaries.size());
  for (const LedgerSummary& summary : summaries) ids.push_back(summary.standing.job);
  return ids;
}

StoredLedger ledger_in(host::Store& store, std::vector<Record> records = {}) {
  return execute(store, {std::move(records), SelectLedger{the_job}}).ledger.value_or(StoredLedger{});
}

struct Stored {
  Stored() {
    host::Store store(path, AT_FDCWD);
    store.recover();
    LedgerSummary summary{{.id = the_job, .tasks = 9, .succeeded = 1}, {.job = the_job}};
    summary.editions.put(Task{5}, {});
    summary.position = 1;
    execute(store, {{new_job(the_job), summary, result_at(1, 5), result_at(2, 9), result_at(3, 2)}});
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
  TaskSet apart(Task{2});
  apart.add(Task{9});
  CHECK(execute(store, {.query = SelectResults{the_job, apart, 10}}).results.at(1).task == Task{9});
  CHECK(execute(store, {.query = SelectResults{the_job, apart, 1}}).results.size() == 1);
}

TEST_CASE_FIXTURE(Stored, "a page of results ends once it is heavy, but holds at least one") {
  host::Store store(path, AT_FDCWD);
  NewResult heavy = result_at(4, 1);
  heavy.result.out = Content::of(Bytes(2 * limits::page_bytes, 'x'));
  CHECK(execute(store, {{heavy}, SelectResults{the_job, TaskSet::first(9), 10}}).results.size() == 1);
}

TEST_CASE_FIXTURE(Stored, "a dropped result makes way for another") {
  host::Store store(path, AT_FDCWD);
  const StoredLedger ledger = ledger_in(store, {DropResults{the_job, TaskSet::first(5)}, result_at(7, 5)});
  REQUIRE(ledger.later_results.size() == 2);
  CHECK(ledger.later_results[0].task == Task{9});
  CHECK(ledger.later_results[1].task == Task{5});
  CHECK(ledger.last_position == 7);
}

TEST_CASE_FIXTURE(Stored, "a note takes the place of its task's earlier one, until it is dropped") {
  {
    host::Store store(path, AT_FDCWD);
    execute(store, {{NewNote{the_job, {Task{1}}}, NewNote{the_job, {Task{3}}}, NewNote{the_job, {Task{3}, Attempt{4}}},
                     DropNote{the_job, Task{1}}}});
  }
  const std::vector<Note> notes = host::Store(path, AT_FDCWD).recover().ledgers.at(0).notes;
  REQUIRE(notes.size() == 1);
  CHECK(notes[0].attempt == Attempt{4});
}

TEST_CASE_FIXTURE(Stored, "a node starts without its closed ledgers, and with the summaries of those that have ties") {
  host::Store store(path, AT_FDCWD);
  LedgerSummary summary = summary_of_job(the_job);
  summary.closed = true;
  summary.ties.owed = {NodeId{1, 2}};
  execute(store, {{summary}});
  CHECK(store.recover().ledgers.empty());
  CHECK(store.recover().tied.at(0).ties == summary.ties);
  summary.ties = {};
  CHECK(ledger_in(store, {summary}).spec.body == "spec");
  CHECK(store.recover().tied.empty());
}

TEST_CASE_FIXTURE(Stored, "a dropped job leaves nothing but the tombstone that follows") {
  host::Store store(path, AT_FDCWD);
  CHECK(!execute(store, {{NewNote{the_job, {Task{1}}}, DropJob{the_job}}, SelectLedger{the_job}}).ledger);
  LedgerSummary tombstone = summary_of_job(the_job);
  tombstone.standing.removed = tombstone.standing.over = true;
  tombstone.standing.halt = Halt::cancelled;
  const StoredLedger ledger = ledger_in(store, {tombstone});
  CHECK(ledger.summary.standing.removed);
  CHECK(ledger.spec.body.empty());
  CHECK(ledger.later_results.empty());
  CHECK(ledger.notes.empty());
  CHECK(!store.has_job(the_job));
}

TEST_CASE_FIXTURE(Stored, "jobs are listed newest first, and a node's own can be told from those it keeps") {
  host::Store store(path, AT_FDCWD);
  const JobId own{7};
  const JobId kept{50};
  execute(store, {{new_job(own, true), summary_of_job(own), new_job(kept), summary_of_job(kept), summary_of_job(own)}});
  const auto listed = [&store](const SelectJobs& which) { return ids_of(execute(store, {.query = which}).jobs); };
  CHECK(listed({every_job(), 9}) == std::vector{kept, own, the_job});
  CHECK(listed({{own, the_job}, 9}) == std::vector{own, the_job});
  CHECK(listed({every_job(), 1, true}) == std::vector{own});
  execute(store, {{DropJob{own}, summary_of_job(own)}});
  CHECK(listed({every_job(), 1, true}).empty());
}

TEST_CASE_FIXTURE(Stored, "a ledger expires after a week of counted hours, which a restart does not reset") {
  LedgerSummary summary = summary_of_job(the_job);
  summary.closed = summary.expires = true;
  {
    host::Store store(path, AT_FDCWD);
    CHECK(!execute(store, {.query = CountHour{}}).any_expire);
    execute(store, {{summary}});
    CHECK(store.execute(std::vector<StoreRequest>(kept_hours, {.query = CountHour{}})).back().jobs.empty());
  }
  host::Store store(path, AT_FDCWD);
  CHECK(store.recover().any_expire);
  CHECK(ids_of(execute(store, {.query = CountHour{}}).jobs) == std::vector{the_job});
  summary.expires = false;
  CHECK(execute(store, {{summary}, CountHour{}}).jobs.empty());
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

TEST_CASE_FIXTURE(Stored, "another format is refused untouched") {
  constexpr off_t last_byte_of_user_version = 63;
  for (const auto& [format, complaint] : {std::pair("\x09", "newer potluck"), {"\x01", "start a new home"}}) {
    REQUIRE(pwrite(host::open_at(AT_FDCWD, path, O_WRONLY).get(), format, 1, last_byte_of_user_version) == 1);
    const Bytes before = site.read("ledger.sqlite");
    CHECK_THROWS_WITH(host::Store(path, AT_FDCWD), doctest::Contains(complaint));
    CHECK(site.read("ledger.sqlite") == before);
  }
}

}  // namespace
}  // namespace potluck::test
