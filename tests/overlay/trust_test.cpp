// Channels, certificates and tickets, with real cryptography.

#include "overlay/channel.hpp"
#include "overlay/identity.hpp"
#include "overlay/ticket.hpp"
#include "tests/support/check.hpp"

namespace potluck::test {
namespace {

struct End {
  End(noise::Side side, Bytes greeting) : channel(side, keys, sodium::random_key(), std::move(greeting), wire) {}

  // What the other end has written so far, given to this one a few bytes at a time.
  std::vector<Channel::Step> hear(End& other, std::size_t limit = 1'000'000) {
    std::vector<Channel::Step> steps;
    const Bytes bytes = std::exchange(other.wire, {});
    for (std::size_t begin = 0, end = 0; begin < bytes.size();) {
      end = std::min(bytes.size(), end + 17);
      std::string_view received = std::string_view(bytes).substr(begin, end - begin);
      Channel::Step step = channel.receive(received, limit, wire);
      begin = end - received.size();
      if (!std::holds_alternative<Channel::NeedMore>(step)) steps.push_back(std::move(step));
      if (!steps.empty() && std::holds_alternative<Channel::Broken>(steps.back())) break;
    }
    return steps;
  }

  sodium::ExchangePair keys{sodium::random_key()};
  Bytes wire;
  Channel channel;
};

struct Pair {
  Pair() {
    callee.hear(caller);
    at_caller = std::get<Channel::Opened>(caller.hear(callee).at(0));
    at_callee = std::get<Channel::Opened>(callee.hear(caller).at(0));
  }
  End caller{noise::Side::initiator, "the caller"};
  End callee{noise::Side::responder, "the callee"};
  Channel::Opened at_caller;
  Channel::Opened at_callee;
};

TEST_CASE("each end learns the other's key and greeting") {
  const Pair pair;
  CHECK(pair.at_caller.remote == pair.callee.keys.shown);
  CHECK(pair.at_caller.greeting == "the callee");
  CHECK(pair.at_callee.remote == pair.caller.keys.shown);
  CHECK(pair.at_callee.greeting == "the caller");
}

TEST_CASE("a long message arrives whole, and cannot be read on the wire") {
  Pair pair;
  const Bytes message = "a secret" + Bytes(200'000, 'x');
  pair.caller.channel.send(message, pair.caller.wire);
  CHECK(!pair.caller.wire.contains("secret"));
  const auto steps = pair.callee.hear(pair.caller);
  CHECK(steps.size() == 4);
  CHECK(std::get<Channel::Whole>(steps.back()).message == message);
}

TEST_CASE("M5: a changed, replayed or oversized message breaks the channel") {
  Pair pair;
  pair.caller.channel.send("hello", pair.caller.wire);
  std::size_t limit = 100;
  SUBCASE("changed") { pair.caller.wire.back() = static_cast<char>(~pair.caller.wire.back()); }
  SUBCASE("replayed") { pair.caller.wire += pair.caller.wire; }
  SUBCASE("oversized") { limit = 4; }
  CHECK(std::holds_alternative<Channel::Broken>(pair.callee.hear(pair.caller, limit).back()));
}

TEST_CASE("M5: a key that would give a guessable secret breaks the handshake") {
  End caller(noise::Side::initiator, "");
  End callee(noise::Side::responder, "");
  std::fill(caller.wire.begin() + 2, caller.wire.end(), '\0');
  CHECK(std::holds_alternative<Channel::Broken>(callee.hear(caller).at(0)));
}

TEST_CASE("a passport holds only if every link of its chain does") {
  const sodium::Keys founder_keys(sodium::random_key());
  const sodium::Keys second_keys(sodium::random_key());
  const sodium::Keys third_keys(sodium::random_key());
  const Identity founder(founder_keys, {}, {.name = "founder"});
  const Identity admin(second_keys, founder.certify(second_keys.public_keys(), Role::admin), {});
  const Identity member(second_keys, founder.certify(second_keys.public_keys(), Role::member), {});
  Identity third(third_keys, {}, {.name = "third"});

  CHECK(!third.shares_pool_with(*founder.member()));
  CHECK(!third.adopt(member.certify(third_keys.public_keys(), Role::member)));  // A member cannot certify.
  CHECK(!third.adopt(admin.member()->passport.chain));                          // Somebody else's chain.
  REQUIRE(third.adopt(admin.certify(third_keys.public_keys(), Role::member)));
  CHECK(third.shares_pool_with(*founder.member()));

  Passport passport = third.member()->passport;
  CHECK(check_passport(passport, founder_keys)->profile.name == "third");
  SUBCASE("another's profile") { passport.profile = founder.member()->passport.profile; }
  SUBCASE("a link left out") { passport.chain.erase(passport.chain.begin() + 1); }
  SUBCASE("an admin posing as the founder") { passport.chain.erase(passport.chain.begin()); }
  SUBCASE("no chain") { passport.chain.clear(); }
  CHECK(check_passport(passport, founder_keys) == nullptr);
}

TEST_CASE("a job holds only as its origin signed it") {
  const sodium::Keys keys(sodium::random_key());
  const sodium::Keys other_keys(sodium::random_key());
  const Identity origin(keys, {}, {});
  Signed spec = origin.sign_job({.words = {Pattern::literal("echo")}})->signed_spec;
  CHECK(check_job(spec, *origin.member(), keys) != nullptr);
  CHECK(check_job(spec, *Identity(other_keys, {}, {}).member(), keys) == nullptr);
  spec.body.replace(spec.body.find("echo"), 4, "halt");
  CHECK(check_job(spec, *origin.member(), keys) == nullptr);
  // Signed, but its placeholder has no source.
  CHECK(check_job(origin.sign_job({.words = {{{{Fill::whole, 0}}}}})->signed_spec, *origin.member(), keys) == nullptr);
}

TEST_CASE("a ticket survives being pasted, and a damaged one is noticed") {
  const Ticket ticket{{1, UINT64_MAX}, {{9, 8, 7}}, {{"192.0.2.1", 7656}, {"::1", 65535}}};
  const std::string text = write_ticket(ticket);
  const Ticket read = read_ticket(" POTLUCK1" + text.substr(8, 30) + "\r\n" + text.substr(38) + "\n").value();
  CHECK(read.issuer == ticket.issuer);
  CHECK(read.secret == ticket.secret);
  CHECK(read.addresses == ticket.addresses);
  for (std::size_t at = 0; at + 1 < text.size(); ++at) {
    CHECK(!read_ticket(text.substr(0, at)));
    CHECK(!read_ticket(std::string(text).replace(at, 1, text[at] == 'a' ? "b" : "a")));
  }
}

}  // namespace
}  // namespace potluck::test
