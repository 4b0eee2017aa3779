// Why a peer is said to be down, and what becomes of a second link to it.

#include "overlay/links.hpp"

#include "protocol/codec.hpp"
#include "protocol/text.hpp"
#include "testbed/sim/stand_in_crypto.hpp"
#include "tests/support/check.hpp"

namespace potluck::test {
namespace {

using Causes = std::vector<PeerDown::Cause>;
using enum PeerDown::Cause;

// One node's links, with the test as its host and as its one peer.
class LinksAlone {
 public:
  LinksAlone() { std::ignore = other_.adopt(context_.identity.certify(other_keys_.public_keys(), Role::member)); }

  [[nodiscard]] NodeId peer() const { return other_.id(); }
  [[nodiscard]] Instant now() const { return context_.now(); }
  [[nodiscard]] std::string log() const { return join(log_, "\n"); }
  Links& links() { return links_; }

  LinkId take_call(std::uint64_t life = 1, Duration age = 0s) {
    const LinkId link = links_.accept_link();
    const Greeting greeting{.passport = other_.member()->passport, .life = LifeId{life}, .age = age};
    links_.on_opened(link, other_keys_.public_keys().exchange, encode(greeting), "there");
    return link;
  }

  LinkId dial() {
    view_.learn(other_.member(), true);
    links_.connect(peer());
    return std::get<Dial>(effects_.back()).link;
  }

  void hear(LinkId link, Message message) { links_.on_message(link, encode(Envelope{.body = std::move(message)})); }

  // With a host that is never late.
  void run_for(Duration duration) {
    const Instant end = now() + duration;
    while (context_.agenda.next().value_or(Instant::max()) <= end) {
      context_.agenda.set_time({*context_.agenda.next()});
      settle();
    }
    context_.agenda.set_time({end});
  }

  void stall_for(Duration duration) { context_.agenda.set_time({now() + duration}); }

  void settle() {
    while (context_.agenda.run_one()) {
    }
  }

  Causes take_causes() {
    Causes causes;
    while (links_.has_notice()) {
      const Notice notice = links_.take_notice();
      if (const auto* down = std::get_if<PeerDown>(&notice)) causes.push_back(down->cause);
      deliveries += std::holds_alternative<Delivery>(notice) ? 1 : 0;
    }
    return causes;
  }

  [[nodiscard]] Message last_said_on(LinkId link) const {
    Message last;
    for (const LinkEffect& effect : effects_) {
      const auto* sent = std::get_if<Transmit>(&effect);
      if (sent != nullptr && sent->link == link) last = decode<Envelope>(sent->message).value().body;
    }
    return last;
  }

  [[nodiscard]] bool must_stop() const {
    return std::ranges::any_of(effects_, [](const LinkEffect& effect) {
      return std::holds_alternative<Hangup>(effect) && std::get<Hangup>(effect).twin;
    });
  }

  int deliveries = 0;

 private:
  sim::StandInCrypto keys_{1};
  sim::StandInCrypto other_keys_{2};
  Identity other_{other_keys_, {}, {.name = "peer", .addresses = {{"there", 1}}}};
  Passports passports_;
  std::vector<LinkEffect> effects_;
  std::vector<std::string> log_;
  Context context_{Agenda({Instant(1h)}), Random(1), keys_, passports_, Identity(keys_, {}, {}), effects_, log_};
  View view_{context_};
  Links links_{context_, view_, [] { return Load{}; }};
};

TEST_CASE("a peer that is down has failed, has left, or neither") {
  LinksAlone node;
  const LinkId link = node.take_call();
  PeerDown::Cause expected = failed;
  SUBCASE("its link breaks") { node.links().on_closed(link, "reset"); }
  SUBCASE("it refuses the link") { node.hear(link, Goodbye{.refused = true}); }
  SUBCASE("it goes silent") {
    node.links().watch(node.peer());
    node.run_for(5s);
    CHECK(std::get<Goodbye>(node.last_said_on(link)).idle);
  }
  SUBCASE("it stops") {
    node.hear(link, Goodbye{.reason = "it stopped"});
    expected = left;
  }
  SUBCASE("it has no use for the link") {
    node.hear(link, Goodbye{.idle = true});
    expected = neither;
  }
  SUBCASE("it calls afresh") {
    node.run_for(10s);
    node.hear(node.take_call(), Ping{});
    expected = neither;
  }
  CHECK(node.take_causes() == Causes{expected});
  CHECK(node.log().contains("lost peer") == (expected != neither));
}

TEST_CASE("C4: a dial that fails counts against the peer, unless this node stalled meanwhile") {
  LinksAlone node;
  node.take_call();  // So that there is a timer to be late for.
  node.links().drop_all("");
  node.take_causes();
  const LinkId link = node.dial();
  node.stall_for(1h);
  node.links().on_closed(link, "no answer");
  node.links().on_closed(node.dial(), "no answer");
  CHECK(node.take_causes() == Causes{neither, failed});
}

TEST_CASE("C4: a link that is found closed on waking is nobody's fault, but one that has worked since is") {
  LinksAlone node;
  const LinkId link = node.take_call();
  node.stall_for(1h);
  node.hear(link, Ping{});  // It had been waiting.
  PeerDown::Cause expected = neither;
  SUBCASE("closed") {}
  SUBCASE("working") {
    node.run_for(1s);
    node.hear(link, Ping{});
    expected = failed;
  }
  node.links().on_closed(link, "reset");
  CHECK(node.take_causes() == Causes{expected});
  CHECK(node.log().empty() == (expected == neither));
}

TEST_CASE("M4: a node that is late for a deadline reads what is waiting before it judges") {
  LinksAlone node;
  const LinkId link = node.take_call();
  node.links().watch(node.peer());
  node.run_for(1900ms);
  node.stall_for(300ms);
  node.settle();
  Causes expected;
  SUBCASE("an answer") { node.hear(link, Pong{}); }
  SUBCASE("nothing") { expected = {failed}; }
  node.run_for(100ms);
  CHECK(node.take_causes() == expected);
}

TEST_CASE("M1: a peer that calls this node by mistake keeps the link that it has") {
  LinksAlone node;
  node.take_call();
  node.run_for(10s);
  node.hear(node.take_call(), Goodbye{.idle = true});
  node.run_for(5s);
  CHECK(node.take_causes().empty());
}

TEST_CASE("M6: a second life is refused while the first answers") {
  LinksAlone node;
  const LinkId first = node.take_call(1, 1h);
  node.run_for(1s);
  Duration age = 0s;
  SUBCASE("the newcomer started later, and is told to stop") {}
  SUBCASE("the newcomer started earlier") { age = 2h; }
  const LinkId second = node.take_call(2, age);
  node.hear(second, Wake{});
  node.hear(first, Pong{std::get<Ping>(node.last_said_on(first)).sent});
  node.run_for(5s);
  CHECK(std::get<Goodbye>(node.last_said_on(second)).twin == (age == 0s));
  CHECK(node.take_causes().empty());
  CHECK(node.deliveries == 0);
  CHECK_CONTAINS(node.log(), "two machines have one key");
}

TEST_CASE("M6: a node that has only restarted gets in, with all that it has said") {
  LinksAlone node;
  const Instant earlier = node.now();
  const LinkId first = node.take_call(1, 1h);
  node.run_for(1s);
  const LinkId second = node.take_call(2);
  node.hear(second, Wake{});
  SUBCASE("at once if the old link is dead") {
    node.links().on_closed(first, "reset");
    node.settle();
  }
  SUBCASE("in a moment if it is silent, but for the last words of the old life") {
    node.hear(first, Pong{earlier});
    node.run_for(1s);
  }
  CHECK(node.take_causes() == Causes{failed});
  CHECK(node.deliveries == 1);
  CHECK(node.links().is_up(node.peer()));
}

TEST_CASE("M6: only a node that has just started stops on another's word") {
  for (const Duration age : {Duration(1s), Duration(1h)}) {
    LinksAlone node;
    node.run_for(age);
    node.hear(node.take_call(), Goodbye{.refused = true, .twin = true});
    CHECK(node.must_stop() == (age == 1s));
  }
}

}  // namespace
}  // namespace potluck::test
