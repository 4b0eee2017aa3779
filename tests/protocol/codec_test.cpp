#include "protocol/codec.hpp"

#include <bit>

#include "protocol/messages.hpp"
#include "protocol/random.hpp"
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
