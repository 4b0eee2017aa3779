#include <algorithm>

#include "protocol/codec.hpp"
#include "protocol/text.hpp"
#include "tests/support/story.hpp"

namespace potluck::test {
namespace {

std::string outcome_of(const Reply::Body& reply) {
  const auto* refusal = std::get_if<Refusal>(&reply);
  return refusal != nullptr ? refusal->reason : "accepted";
}

Ticket invite(Story& story, request::Invite request = {.lifetime = 1h}, std::size_t issuer = 0) {
  return std::get<Ticket>(story.ask(issuer, request));
}

std::string join_with(Story& story, const Ticket& ticket) {
  return outcome_of(story.ask(story.add_stranger({}).index(), request::Join{ticket}));
}

TEST_CASE("every node of a pool lists every other") {
  Story story(40, {});
  for (const std::size_t node : {0, 17, 39}) CHECK(story.nodes_up_seen_from(node) == 40);
}

TEST_CASE("a pool larger than a view is listed whole, and shares out work") {
  Story story(300, {});
  CHECK(story.nodes_up_seen_from(299) == 300);
  const JobId job = story.submit(150, 3000, 10s);
  CHECK(story.finish(job) < 111s);
  CHECK(story.starts_per_node(job).size() == 300);
}

TEST_CASE("a ticket is good for its uses and its time, also across a restart") {
  Story story(1, {});
  const Ticket twice = invite(story, {.uses = 2, .lifetime = 1h});
  const Ticket brief = invite(story, {.lifetime = 1min});
  CHECK(join_with(story, twice) == "accepted");
  CHECK(join_with(story, twice) == "accepted");
  story[0].stop(sim::Machine::Power::stopped);
  CHECK_CONTAINS(join_with(story, brief), "cannot reach");
  story[0].start();
  CHECK_CONTAINS(join_with(story, twice), "has been used");
  story.run_for(2min);
  CHECK_CONTAINS(join_with(story, brief), "has expired");
  Ticket forged = invite(story);
  forged.secret.bytes[0] ^= 1U;
  CHECK_CONTAINS(join_with(story, forged), "not known");
  CHECK(story.nodes_up_seen_from(0) == 3);
}

TEST_CASE("a ticket's secret goes to its issuer and to nobody else") {
  Story story(1, {});
  Ticket ticket = invite(story);
  ticket.addresses = {story.add_stranger({}).address()};
  story.listen();
  CHECK_CONTAINS(join_with(story, ticket), "another node answers there");
  CHECK(story.sent<Enrol>().empty());
}

TEST_CASE("only admins invite, and a pool does not need its founder for that") {
  Story story(2, {});
  CHECK_CONTAINS(outcome_of(story.ask(1, request::Invite{.lifetime = 1h})), "only an admin");
  CHECK(join_with(story, invite(story, {.role = Role::admin, .lifetime = 1h})) == "accepted");
  story[0].stop(sim::Machine::Power::stopped);
  CHECK(join_with(story, invite(story, {.lifetime = 1h}, 2)) == "accepted");
  story.run_for(5s);
  CHECK(story.nodes_up_seen_from(1) == 3);
}

TEST_CASE("a node does not leave one pool for another") {
  Story story(2, {});
  const std::size_t elsewhere = story.add_stranger({}).index();
  CHECK_CONTAINS(outcome_of(story.ask(1, request::Join{invite(story, {.lifetime = 1h}, elsewhere)})), "another pool");
  CHECK(story.nodes_up_seen_from(1) == 2);
}

TEST_CASE("M5: whoever does not belong is hung up on, with a reason") {
  Story story(2, {});
  sim::Machine& stranger = story.add_stranger({});
  Node& node = story[0].node();
  Greeting greeting = decode<Greeting>(stranger.node().greeting()).value();
  const LinkId link = node.accept_link();
  std::string reason;
  SUBCASE("a stranger that asks for work") { reason = "of another pool"; }
  SUBCASE("a member's passport without its key") {
    greeting = decode<Greeting>(story[1].node().greeting()).value();
    reason = "the certificate is not valid";
  }
  SUBCASE("a protocol too far off") {
    greeting.version = greeting.oldest_version = protocol_version + 5;
    reason = "too far apart";
  }
  story[0].tell(event::LinkOpened{link, stranger.exchange_key(), encode(greeting), "there"});
  CHECK(node.message_limit(link) < 100'000);
  story[0].tell(event::LinkMessage{link, encode(Envelope{.body = StealRequest{RequestId{1}, 1}})});
  Effects effects;
  node.take_effects(effects);
  CHECK_CONTAINS(join(effects.log, "\n"), reason);
  REQUIRE(effects.links.size() == 2);
  CHECK(std::holds_alternative<Goodbye>(decode<Envelope>(std::get<Transmit>(effects.links[0]).message)->body));
  CHECK(std::get<Hangup>(effects.links[1]).link == link);
  CHECK(story.nodes_up_seen_from(0) == 2);
}

TEST_CASE("a killed node is listed as gone, and as up when it is back at another address") {
  Story story(6, {});
  story[3].stop(sim::Machine::Power::stopped);
  story.run_for(1s);
  CHECK(story.nodes_up_seen_from(5) == 5);
  CHECK(std::get<Survey>(story.ask(5, request::ListNodes{})).nodes.size() == 6);
  story[3].port = 2;
  story[3].start();
  story.run_for(1s);
  const JobId job = story.submit(5, 60, 1s);
  story.finish(job);
  CHECK(story.starts_per_node(job).size() == 6);
}

TEST_CASE("M3: halves reunite after an hour apart") {
  Story story(12, {});
  story.partition({0, 1, 2, 3, 4, 5}, {6, 7, 8, 9, 10, 11});
  story.run_for(1h);
  CHECK(story.nodes_up_seen_from(0) == 6);
  story.heal();
  story.run_for(2min);
  CHECK(story.nodes_up_seen_from(0) == 12);
  CHECK(story.nodes_up_seen_from(11) == 12);
}

TEST_CASE("M1: a node moves, another takes its address, and each is known by its key") {
  Story story(4, {});
  story.run_for(1min);
  // Simulated machines cannot swap addresses, so node 1 moves, and lists node 2's address as its first.
  story[1].stop(sim::Machine::Power::stopped);
  story[1].port = 2;
  story[1].start();
  story[1].tell(event::Listening{{story[2].address(), story[1].address()}});
  story.run_for(1s);
  for (std::size_t node = 0; node < story.size(); ++node) CHECK(story.nodes_up_seen_from(node) == 4);

  story[1].stop(sim::Machine::Power::stopped);  // From now on the others redial it, and reach node 2.
  story.run_for(5min);
  CHECK_CONTAINS(story.log_of(3), "another node has this address now");
  for (const char* healthy : {"lost n0", "lost n3"}) CHECK_MESSAGE(!story.log_of(2).contains(healthy), story.log_of(2));
  for (const std::size_t node : {0, 3}) CHECK_MESSAGE(!story.log_of(node).contains("lost n2"), story.log_of(node));
}

TEST_CASE("M4: a node that reaches only some peers gets nobody dropped") {
  Story story(8, {});
  story.partition({7}, {0, 1, 2, 3});
  const JobId job = story.submit(7, 200, 5s);
  story.finish(job);
  story.run_for(5min);
  CHECK_CONTAINS(story.log_of(7), "lost n");
  for (const std::size_t node : {4, 5, 6}) {
    CHECK_MESSAGE(!story.log_of(node).contains("lost"), story.log_of(node));
    CHECK(story.nodes_up_seen_from(node) == 8);
  }
}

TEST_CASE("M4: a starved node accuses nobody, and nobody else is dropped") {
  Story story(6, {});
  const JobId job = story.submit(0, 600, 1s);
  for (int round = 0; round < 10; ++round) {
    story.run_for(2s);
    story[5].sleep();
    story.run_for(8s);
    story[5].start();
  }
  story.finish(job);
  CHECK_CONTAINS(story.log_of(0), "lost n5");
  for (std::size_t node = 0; node < story.size(); ++node) {
    for (const std::string_view line : split(story.log_of(node), '\n'))
      CHECK_MESSAGE(line.starts_with("lost") == line.starts_with("lost n5"), std::string(line));
  }
}

TEST_CASE("C4: a node that sleeps for an hour rejoins, and accuses nobody") {
  Story story(6, {});
  story.submit(0, 60, 10s);
  story.run_for(15s);
  story[3].sleep();
  story.run_for(1h);
  CHECK(story.nodes_up_seen_from(0) == 5);
  story[3].start();
  story.run_for(2s);
  for (const std::size_t node : {0, 3}) CHECK(story.nodes_up_seen_from(node) == 6);
  story.run_for(5min);
  CHECK_MESSAGE(!story.log_of(3).contains("lost"), story.log_of(3));
}

TEST_CASE("M6: once a copy has gone, the pool finds the first machine at its own address again") {
  Story story(4, {});
  const Member first = story[1].node().self();
  Profile profile = first.profile;
  ++profile.boot;
  profile.addresses = {{"1", 9}};
  const sim::StandInCrypto keys(testbed::stream_for(1, "keys", 1).next());
  const Identity copy(keys, first.passport.chain, profile);
  // The copy calls a node that has just lost its link with the first, and so cannot tell.
  const LinkId link = story[2].node().accept_link();
  story.partition({1}, {2});
  story.run_for(3min);
  story[2].tell(
      event::LinkOpened{link, story[1].exchange_key(), encode(Greeting{.passport = copy.member()->passport}), ""});
  story.run_for(1s);
  story[2].tell(event::LinkClosed{link, "it closed the connection"});
  story.heal();
  story.run_for(10s);
  CHECK_CONTAINS(story.log_of(1), "this node's key has also been in use at 1:9");

  story[1].sleep();  // Only the others' memory of it is left to list.
  story.run_for(3min);
  for (const std::size_t node : {0, 2, 3}) {
    const auto nodes = std::get<Survey>(story.ask(node, request::ListNodes{})).nodes;
    CHECK(std::ranges::find(nodes, first.id, &NodeStatus::id)->profile.addresses == first.profile.addresses);
  }
}

TEST_CASE("M6: of two machines with one key that meet, the one that started later stops") {
  for (const Duration age : {Duration(1s), Duration(1h)}) {
    Story story(2, {});
    Node& node = story[1].node();
    Greeting greeting = decode<Greeting>(node.greeting()).value();
    greeting.life = successor(greeting.life);
    greeting.age = age;
    story[1].tell(event::LinkOpened{node.accept_link(), story[1].exchange_key(), encode(greeting), "there"});
    Effects effects;
    node.take_effects(effects);
    CHECK_CONTAINS(join(effects.log, "\n"), "two machines have one key");
    CHECK(std::get<Hangup>(effects.links.back()).twin == (age == 1h));
  }
}

TEST_CASE("gossip carries load to nodes that have no link with its owner") {
  Story story(30, {.policy = "none"});
  story.run_for(5min);
  story.listen();
  story.submit(7, 10, 1h);
  story.run_for(30s);
  std::set<std::size_t> told;
  for (const Said& said : story.sent<Gossip>()) {
    for (const Hint& hint : std::get<Gossip>(said.message).hints) {
      if (hint.node == story[7].id() && hint.load.surplus == 9) told.insert(said.to);
    }
  }
  CHECK(told.size() >= 29);
}

TEST_CASE("M2: in a large pool too, a node finds the others after they have all moved") {
  Story story(70, {});
  story.run_for(1min);
  for (std::size_t node = 0; node < story.size(); ++node) {
    story[node].stop(sim::Machine::Power::stopped);
    story[node].port = 2;
    story[node].start();
    story.run_for(3s);
  }
  story.run_for(1min);
  CHECK(story.nodes_up_seen_from(69) == 70);
}

TEST_CASE("the node that enrols everybody does not become their hub") {
  Story story(80, {});
  story.run_for(5min);
  story.listen();
  story.run_for(2min);
  std::set<std::size_t> talking_to_founder;
  for (const Said& said : story.transcript()) {
    if (said.to == 0) talking_to_founder.insert(said.from);
  }
  CHECK(talking_to_founder.size() < 20);
  CHECK(story.nodes_up_seen_from(79) == 80);
}

TEST_CASE("in a pool where loads never stop changing, gossip slows down") {
  Story story(10, {});
  for (std::size_t job = 0; job < 600; ++job) {
    if (job == 300) story.listen();
    story.submit(job % 10, 1, 500ms);
    story.run_for(1s);
  }
  CHECK(story.sent<Gossip>().size() > 50);
  CHECK(story.sent<Gossip>().size() < 150);  // Unrationed, 6,000.
}

TEST_CASE("two nodes that dialled each other at once part without either being taken for dead") {
  Story story(20, {});
  story.run_for(5min);
  story.listen();
  for (std::size_t node = 0; node < story.size(); ++node) {
    story[node].ask({request::Describe{}, story[node ^ 1U].id()}, [](const Reply& /*refusal*/) {});
  }
  story.run_for(5min);
  CHECK(!story.sent<Goodbye>().empty());
  for (std::size_t node = 0; node < story.size(); ++node)
    CHECK_MESSAGE(!story.log_of(node).contains("lost"), story.log_of(node));
}

TEST_CASE("an idle pool is nearly silent") {
  Story story(30, {});
  story.finish(story.submit(0, 300, 1s));
  story.run_for(10min);
  std::size_t bytes = 0;
  story.network().on_sent = [&bytes](const sim::Machine&, const sim::Machine&, const Transmit& order) {
    bytes += order.message.size();
  };
  story.run_for(10min);
  CHECK(bytes > 0);
  CHECK(bytes / 30 / 600 < 150);
}

}  // namespace
}  // namespace potluck::test
