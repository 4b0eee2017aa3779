#include "protocol/codec.hpp"

#include <bit>
#include <tuple>

#include "protocol/messages.hpp"
#include "protocol/random.hpp"
#include "protocol/records.hpp"
#include "tests/support/check.hpp"

namespace potluck::test {
namespace {

Envelope a_report() {
  Result result{.task = Task{7}, .attempt = Attempt{2}, .exit_code = -1, .out = Content::of(Bytes("a\0\xff", 3))};
  result.files.push_back({.path = "d/f", .kind = FileKind::link, .mode = 0755, .content = {9, true, Hash{{1, 2, 3}}}});
  return {4, {.spare = 3}, Report{.job = JobId{99}, .claimed = TaskSet::first(1'000'000), .results = {result}}};
}

template <std::size_t... Index>
void check_every_kind(std::index_sequence<Index...> /*kinds*/) {
  for (const Message& message : {Message(std::in_place_index<Index>)...}) {
    CHECK(decode<Envelope>(encode(Envelope{.body = message})).value().body.index() == message.index());
  }
}

// What comes back if `value` is sent as the body of a `Wrapper`.
template <class Wrapper = Envelope, class Kind>
Kind resent(const Kind& value) {
  return std::get<Kind>(decode<Wrapper>(encode(Wrapper{.body = value})).value().body);
}

// In these, no field has its default.
constexpr JobId some_job{99};
constexpr RequestId some_request{77};
constexpr Stamp some_stamp{Reign{8}, 2, Grade::lost};

Roster a_roster() {
  return {{some_job, {1, 2}, {3, 4, 5}, {{{6, 7}, "lead"}}, {{8, 9}}, Halt::cancelled, true, WallTime(1h), true, true},
          {Passport{}},
          Part::follows};
}

Note a_note() {
  const Setback setback{Attempt{2}, {1, 2}, "n1", 3, WallTime(1h), Setback::Cause::node_unfit, "exit code 1"};
  return {Task{4}, Attempt{3}, some_request, Attempt{1}, {setback}, Checkpoint{6, Content::of("state")}};
}

Editions some_editions() { return {{{some_stamp, TaskSet::first(5)}}}; }

void check_is_the_standing(const Standing& standing) {
  const Standing sent = a_roster().standing;
  CHECK(std::tie(standing.job, standing.origin, standing.version, standing.formers, standing.halt, standing.finished) ==
        std::tie(sent.job, sent.origin, sent.version, sent.formers, sent.halt, sent.finished));
  CHECK(standing.rank() == sent.rank());
  CHECK(standing.keepers.at(0).name == "lead");
  CHECK(standing.origin_has_all);
}

void check_is_the_note(const Note& note) {
  CHECK(std::tuple(note.task, note.attempt, note.grant, note.forgiven) ==
        std::tuple(Task{4}, Attempt{3}, some_request, Attempt{1}));
  const Setback& each = note.setbacks.at(0);
  CHECK(std::tuple(each.attempt, each.node, each.node_name, each.boot, each.when, each.cause, each.detail) ==
        std::tuple(Attempt{2}, NodeId{1, 2}, "n1", 3U, WallTime(1h), Setback::Cause::node_unfit, "exit code 1"));
  const Checkpoint checkpoint = note.checkpoint.value_or(Checkpoint{});
  CHECK(std::tuple(checkpoint.generation, checkpoint.content.bytes) == std::tuple(6U, "state"));
}

TEST_CASE("what keepers say of who leads comes back as it went") {
  const Roster roster = resent(a_roster());
  check_is_the_standing(roster.standing);
  CHECK(roster.passports.size() == 1);
  CHECK(roster.part == Part::follows);
  check_is_the_standing(resent(Inquiry{a_roster()}).roster.standing);
  const Appoint appoint =
      resent(Appoint{some_request, a_roster(), std::make_shared<Description>(Description{{"spec"}})});
  CHECK(appoint.session == some_request);
  check_is_the_standing(appoint.roster.standing);
  REQUIRE(appoint.description != nullptr);
  CHECK(appoint.description->spec.body == "spec");
  CHECK(resent(Appoint{}).description == nullptr);
  const Wave wave = resent(Wave{.news = std::make_shared<Roster>(a_roster())});
  REQUIRE(wave.news != nullptr);
  check_is_the_standing(wave.news->standing);
}

TEST_CASE("what keepers send of a ledger comes back as it went") {
  const TaskSet tasks = TaskSet::first(9);
  const Inventory inventory = resent(Inventory{some_job, some_request, Verdict::undescribed, some_editions(), tasks});
  CHECK(std::tuple(inventory.job, inventory.session, inventory.verdict, inventory.noted) ==
        std::tuple(some_job, some_request, Verdict::undescribed, tasks));
  CHECK(inventory.editions.has(Task{5}, some_stamp));
  const Pull pull = resent(Pull{some_job, some_request, tasks});
  CHECK(std::tuple(pull.job, pull.session, pull.tasks) == std::tuple(some_job, some_request, tasks));

  const Page page{{{.ending = Ending::lost, .stamp = some_stamp, .history = a_note().setbacks}}, {a_note()}};
  const Pulled pulled = resent(Pulled{some_job, some_request, page, tasks});
  CHECK(std::tuple(pulled.job, pulled.session, pulled.rest) == std::tuple(some_job, some_request, tasks));
  const Result& result = pulled.page.results.at(0);
  CHECK(std::tuple(result.ending, result.stamp, result.history.size()) == std::tuple(Ending::lost, some_stamp, 1U));

  const Entries entries = resent(Entries{some_job, some_request, std::make_shared<Roster>(a_roster()), page, 1, true, 2,
                                         3, Report{.claimed = tasks}});
  CHECK(std::tuple(entries.job, entries.session, entries.serial, entries.whole, entries.migrations, entries.deaths) ==
        std::tuple(some_job, some_request, 1U, true, 2U, 3U));
  check_is_the_note(entries.page.notes.at(0));
  CHECK(entries.roster != nullptr);
  CHECK(entries.own.value_or(Report{}).claimed == tasks);
  CHECK(!resent(Entries{}).own);
  const Confirm confirm = resent(Confirm{some_job, some_request, 1, 2, true});
  CHECK(std::tuple(confirm.job, confirm.session, confirm.serial, confirm.weight, confirm.failed) ==
        std::tuple(some_job, some_request, 1U, 2U, true));
}

TEST_CASE("permits, runs and acknowledgements come back as they went") {
  const Permit permit{Task{1}, some_request, Attempt{2}, a_note().checkpoint};
  const Report report = resent(Report{.version = {1, 2, 3},
                                      .returning = true,
                                      .runs = {{TaskSet(Task{4}), Attempt{5}, true, 6s}},
                                      .spare = 7,
                                      .checkpoints = {a_note()},
                                      .wanted = {permit},
                                      .unused = {permit, permit}});
  CHECK(std::tuple(report.version, report.returning, report.spare, report.wanted.size(), report.unused.size()) ==
        std::tuple(Version{1, 2, 3}, true, 7U, 1U, 2U));
  const Run& run = report.runs.at(0);
  CHECK(std::tuple(run.tasks, run.attempt, run.begun, run.age) == std::tuple(TaskSet(Task{4}), Attempt{5}, true, 6s));
  check_is_the_note(report.checkpoints.at(0));

  const auto first = TaskSet::first;
  const Ack ack = resent(Ack{some_job,
                             6,
                             first(1),
                             first(2),
                             first(3),
                             first(4),
                             first(5),
                             {{Task{1}, Attempt{2}, true}},
                             {permit},
                             Bar::lifted});
  CHECK(std::tuple(ack.retried, ack.done, ack.rejected, ack.doubled, ack.dropped, ack.saved, ack.bar) ==
        std::tuple(6U, first(1), first(2), first(3), first(4), first(5), Bar::lifted));
  CHECK(ack.spent.at(0).suspect);
  const Permit& given = ack.permits.at(0);
  CHECK(std::tuple(given.task, given.id, given.attempt, given.checkpoint.has_value()) ==
        std::tuple(Task{1}, some_request, Attempt{2}, true));
}

TEST_CASE("what a client asks about a job, and is told, comes back as it went") {
  CHECK(resent<Request>(request::Retry{some_job, 4}).retried == 4);
  CHECK(resent<Request>(request::Remove{some_job}).job == some_job);
  CHECK(resent<Request>(request::Explain{some_job, Task{4}}).task == Task{4});
  CHECK(resent<Request>(request::Follow{.taken = some_editions()}).taken.has(Task{5}, some_stamp));
  CHECK(resent<Reply>(Refusal{.keepers = {{1, 2}}}).keepers.at(0) == NodeId{1, 2});
  const Explanation why = resent<Reply>(
      Explanation{{.lost = 1, .retried = 2, .copies = 3}, Halt::cancelled, {{"n1", 4, 5, 6s, "full"}}, {a_note()}});
  CHECK(std::tuple(why.status.lost, why.status.retried, why.status.copies, why.halt) ==
        std::tuple(1U, 2U, 3U, Halt::cancelled));
  const Whereabouts& holder = why.holders.at(0);
  CHECK(std::tuple(holder.node_name, holder.running, holder.held, holder.longest, holder.trouble) ==
        std::tuple("n1", 4U, 5U, 6s, "full"));
  check_is_the_note(why.notes.at(0));
}

TEST_CASE("a ledger's summary comes back as it went") {
  const Ties ties{{{1, 2}}, {{3, 4}}};
  const LedgerSummary sent{{}, a_roster().standing, some_editions(), {}, 1, 2, 3, true, true, true, true, ties};
  const LedgerSummary back = decode<LedgerSummary>(encode(sent)).value();
  check_is_the_standing(back.standing);
  CHECK(back.editions.has(Task{5}, some_stamp));
  CHECK(std::tuple(back.position, back.bytes, back.deaths, back.ties) == std::tuple(1U, 2U, 3U, ties));
  CHECK(std::tuple(back.whole, back.grants_unknown, back.closed, back.expires) == std::tuple(true, true, true, true));
}

TEST_CASE("a message comes back as it went") {
  const Bytes bytes = encode(a_report());
  const Envelope envelope = decode<Envelope>(bytes).value();
  const auto& report = std::get<Report>(envelope.body);
  CHECK(envelope.load.spare == 3);
  CHECK(report.claimed == TaskSet::first(1'000'000));
  CHECK(report.results.at(0).exit_code == -1);
  CHECK(report.results.at(0).out.bytes == Bytes("a\0\xff", 3));
  CHECK(report.results.at(0).files.at(0).content.hash == Hash{{1, 2, 3}});
  CHECK(encode(envelope) == bytes);
  CHECK(bytes.size() < 600);
}

TEST_CASE("every kind of message has its place in the schema") {
  check_every_kind(std::make_index_sequence<std::variant_size_v<Message>>());
}

TEST_CASE("bytes need not be aligned") {
  const Bytes shifted = "x" + encode(a_report());
  CHECK(decode<Envelope>(std::string_view(shifted).substr(1)).has_value());
}

TEST_CASE("a value outside its enumeration is malformed") {
  Envelope envelope = a_report();
  std::get<Report>(envelope.body).results[0].files[0].kind = std::bit_cast<FileKind>(std::uint8_t{99});
  CHECK(!decode<Envelope>(encode(envelope)));
}

TEST_CASE("a standing or a run that cannot be is malformed") {
  const auto survives = [](Message message) {
    return decode<Envelope>(encode(Envelope{.body = std::move(message)})).has_value();
  };
  CHECK(survives(Roster{{.halt = Halt::cancelled, .over = true, .removed = true}}));
  CHECK(!survives(Roster{{.removed = true}}));
  CHECK(!survives(Roster{{.halt = Halt::cancelled}}));
  CHECK(!survives(Roster{{.version = {.term = UINT64_MAX}}}));
  CHECK(!survives(Roster{{.keepers = std::vector<Seat>(limits::keepers + 1)}}));
  CHECK(survives(Report{.runs = {{TaskSet::first(limits::group)}}}));
  CHECK(!survives(Report{.runs = {{TaskSet::first(limits::group + 1)}}}));
  CHECK(!survives(Entries{.own = Report{.runs = {Run{}}}}));
}

TEST_CASE("cut or damaged bytes never throw") {
  const Bytes bytes = encode(a_report());
  for (std::size_t size = 0; size < bytes.size(); ++size) CHECK(!decode<Envelope>(bytes.substr(0, size)));
  Random random(3);
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    Bytes damaged = bytes;
    damaged[random.below(bytes.size())] = static_cast<char>(random.next());
    refused += decode<Envelope>(damaged) ? 0 : 1;
  }
  CHECK(refused > 100);
}

}  // namespace
}  // namespace potluck::test
