// Wires the parts of a node together, and routes each event, message and request to its part.

#include "node/core/node.hpp"

#include "node/core/balancer.hpp"
#include "node/core/pool_desk.hpp"
#include "overlay/enrolment.hpp"
#include "overlay/gossiper.hpp"
#include "protocol/limits.hpp"
#include "protocol/overloaded.hpp"

namespace potluck {
namespace {

constexpr Duration longest_farewell = 10s;
constexpr Duration remembering_interval = 1s;
constexpr Duration ample_remembering_interval = 30min;  // With so many remembered, some will still be there.

Profile completed(NodeSetup& setup) {
  setup.profile.boot = setup.recovered.boot;
  setup.profile.release = POTLUCK_RELEASE;
  setup.profile.takes_guests = setup.profile.takes_guests && setup.policy->shares();
  return std::move(setup.profile);
}

}  // namespace

class Node::Parts {
 public:
  Parts(Now now, Crypto& crypto, Passports& passports, NodeSetup setup)
      : context_{Agenda(now),
                 Random(setup.seed),
                 crypto,
                 passports,
                 Identity(crypto, setup.recovered.membership.chain, completed(setup)),
                 out_.links,
                 out_.log},
        policy_(std::move(setup.policy)),
        enrolment_(context_, view_, links_, std::move(setup.recovered.membership.tickets),
                   [this](std::function<void()> then) { save_membership(std::move(then)); }) {
    for (const Passport& passport : setup.recovered.membership.peers) {
      if (const MemberPtr member = view_.check(passport)) view_.learn(member, true);
    }
    if (setup.recovered.membership.chain.empty()) save_membership([] {});
    for (UnfinishedLedger& ledger : setup.recovered.ledgers) keeper_.resume(std::move(ledger));
  }

  void handle(Now now, Event& event) {
    context_.agenda.set_time(now);
    if (stage_ == Stage::gone && !std::holds_alternative<event::Stored>(event)) return;
    std::visit(Overloaded{
                   [](event::TimePassed&) {},
                   [this](event::Listening& e) { set_addresses(std::move(e.addresses)); },
                   [this](event::LinkOpened& e) { links_.on_opened(e.link, e.remote, e.greeting, e.from); },
                   [this](event::LinkMessage& e) { links_.on_message(e.link, e.message); },
                   [this](event::LinkPiece& e) { links_.on_piece(e.link); },
                   [this](event::LinkClosed& e) { links_.on_closed(e.link, e.reason); },
                   [this](event::Stored& e) { journal_.on_stored(std::move(e.rows)); },
                   [this](event::SlotReported& e) { slots_.on_news(e.slot, std::move(e.news)); },
                   [this](event::SlotStopped& e) { slots_.on_stopped(e.slot); },
                   [this](event::ChunkRead& e) { links_.send(e.peer, std::move(e.chunk)); },
                   [this](event::ChunkWritten& e) { files_.on_written(e); },
                   [this](event::ClientRequest& e) { on_request(e.client, std::move(e.request)); },
                   [this](event::ClientGone& e) { pool_desk_.on_client_gone(e.client); },
               },
               event);
    take_notices();
  }

  void settle(Now now) {
    context_.agenda.set_time(now);
    for (bool again = stage_ != Stage::gone; again;) {
      while (context_.agenda.run_one()) take_notices();
      const Load current = load();
      if (gossiper_.settle(current)) remember_peers();
      balancer_.decide(current);
      again = take_notices();
      balancer_.fill_slots();
      reporter_.flush();
      again = take_notices() || again;
    }
    job_desk_.settle();
    if (stage_ == Stage::leaving && (!reporter_.awaits_acknowledgement() || now.instant >= leave_by_)) leave();
    journal_.flush();
  }

 private:
  friend class Node;
  enum class Stage : std::uint8_t { working, leaving, gone };

  [[nodiscard]] Load load() const {
    Load load = queue_.load();
    load.leading = static_cast<std::uint32_t>(keeper_.ledgers().size());
    return load;
  }

  bool take_notices() {
    bool any = false;
    while (links_.has_notice() && stage_ != Stage::gone) {
      Notice notice = links_.take_notice();
      any = true;
      std::visit(Overloaded{
                     [this](PeerUp& up) { on_peer_up(up.peer); },
                     [this](PeerDown& down) { on_peer_down(down.peer); },
                     [this](Delivery& delivery) { on_message(delivery.from, delivery.message); },
                     [this](StrangerNews& news) { enrolment_.on_stranger(news); },
                 },
                 notice);
    }
    return any;
  }

  void on_peer_up(NodeId peer) {
    neighbours_.on_peer_up(peer);
    reporter_.on_peer_up(peer);
    slots_.on_peer_up(peer);
  }

  void on_peer_down(NodeId peer) {
    neighbours_.on_peer_down(peer);
    enrolment_.on_settled_with(peer);
    keeper_.on_peer_down(peer);
    courier_.on_peer_down(peer);
    reservations_.on_peer_down(peer);
    balancer_.on_peer_down(peer);
    files_.on_peer_down(peer);
    reporter_.on_peer_down(peer);
    pool_desk_.on_peer_down(peer);
  }

  void on_message(const MemberPtr& from, Message& message) {
    const NodeId peer = from->id;
    std::visit(Overloaded{
                   [&](Befriend& m) {
                     neighbours_.on_befriend(peer, m);
                     if (m.wanted && !m.crowded) gossiper_.introduce(peer);
                   },
                   [&](Gossip& m) {
                     const bool complete = gossiper_.on_gossip(peer, m);
                     if (complete) enrolment_.on_settled_with(peer);
                   },
                   [&](Wave& m) { pool_desk_.waves().on_wave(peer, m); },
                   [&](Echo& m) { pool_desk_.waves().on_echo(peer, std::move(m)); },
                   [&](Batch& m) { balancer_.on_batch(peer, m); },
                   [&](Receipt& m) { courier_.on_receipt(peer, m); },
                   [&](StealRequest& m) { balancer_.on_steal(from, m); },
                   [&](CopyRequest& m) { on_copy_request(*from, m); },
                   [&](NoWork& m) { balancer_.on_no_work(peer, m); },
                   [&](Wake&) { balancer_.on_request_lapsed(peer); },
                   [&](Reservation& m) { queue_.add_place({peer, m.id}); },
                   [&](Claim& m) { balancer_.on_claim(peer, m); },
                   [&](Withdrawal& m) { queue_.remove_place({peer, m.reservation}); },
                   [&](Report& m) { keeper_.on_report(*from, std::move(m)); },
                   [&](Ack& m) { on_ack(peer, m); },
                   [&](Live& m) { keeper_.on_live(peer, std::move(m)); },
                   [&](ChunkRequest& m) { files_.on_request(peer, m); },
                   [&](Chunk& m) { files_.on_chunk(peer, std::move(m)); },
                   [&](Forward& m) { pool_desk_.on_forward(peer, std::move(m)); },
                   [&](Answer& m) { pool_desk_.on_answer(peer, std::move(m)); },
                   [](auto&) {},  // The links' own, for strangers only, or from a newer release.
               },
               message);
  }

  void on_request(ClientId client, Request request) {
    const Respond respond = [this, client](Reply::Body reply) { out_.replies.push_back({client, {std::move(reply)}}); };
    std::visit(
        Overloaded{
            [&](request::Identify&) { respond(Survey{.nodes = {pool_desk_.own_status()}}); },
            [&](request::ListNodes&) { pool_desk_.list_nodes(respond); },
            [&](request::Invite& r) { enrolment_.invite(r, respond); },
            [&](request::Join& r) { enrolment_.join(std::move(r.ticket), respond); },
            [&](request::Shutdown& r) { begin_leaving(r.at_once, respond); },
            [&](request::Submit& r) { job_desk_.submit(std::move(r.spec), respond); },
            [&](request::FindJobs& r) { pool_desk_.find_jobs(r, respond); },
            [&](request::Fetch& r) { pool_desk_.fetch(client, request.lead.value_or(context_.self()), r, respond); },
            [&](auto&) { pool_desk_.ask_lead(request, respond); },
        },
        request.body);
  }

  // Between the keeper and the holder

  void enqueue(const JobPtr& job, const TaskSet& tasks, std::span<const Repeat> repeats) {
    Holding& holding = queue_.hold(job, context_.identity.member());
    queue_.accept(holding, tasks, repeats);
    reporter_.changed(holding);
    balancer_.on_arrival(job->id(), tasks.size());
  }

  void on_copy_request(const Member& asker, const CopyRequest& request) {
    const auto grant = policy_->shares() ? keeper_.grant_copy(asker, request.copies) : std::nullopt;
    if (!grant) {
      links_.send(asker.id, NoWork{request.id});
      return;
    }
    courier_.send(
        queue_.hold(grant->job, context_.identity.member()),
        {.to = asker.id, .tasks = TaskSet(grant->repeat.task), .answers = request.id, .copy = grant->repeat.attempt});
  }

  void on_ack(NodeId lead, const Ack& ack) {
    gossiper_.on_hints(lead, ack.hints);
    Holding* holding = queue_.find(ack.job);
    if (holding != nullptr && holding->lead->id != lead) return;
    if (ack.over) queue_.remember_over(ack.job);
    if (holding == nullptr) return;
    const TaskSet done = ack.over ? TaskSet::first(holding->job->tasks) : ack.done;
    holding->held -= done;
    holding->queued -= done;
    for (auto& [batch, tasks] : holding->in_flight) tasks -= done;
    reporter_.discard_results(*holding, done);
    queue_.put_back(*holding, reporter_.discard_results(*holding, ack.rejected));
    reservations_.withdraw_needless(*holding);
    slots_.stop_needless(*holding);
    if (ack.over) queue_.forget(ack.job);
  }

  // Membership

  void set_addresses(std::vector<Address> addresses) {
    context_.identity.set_addresses(std::move(addresses));
    gossiper_.announce(context_.identity.member());
  }

  void save_membership(std::function<void()> then) {
    Membership membership{context_.identity.member()->passport.chain, enrolment_.tickets(), view_.worth_remembering()};
    remembered_ = membership.peers.size();
    if (remembered_ > 0) remembered_at_ = context_.now();
    journal_.append(std::move(membership));
    journal_.then(std::move(then));
  }

  // At once, but not more often than the interval.
  void remember_peers() {
    const bool moved = view_.take_moved();
    const Duration interval =
        !moved && remembered_ == limits::remembered_peers ? ample_remembering_interval : remembering_interval;
    context_.agenda.no_later_than(std::max(context_.now(), remembered_at_ + interval), remember_at_,
                                  [this] { save_membership([] {}); });
  }

  // Results that are in hand reach their ledgers first. Leads take back the rest on hearing the goodbye.
  void begin_leaving(bool at_once, const Respond& respond) {
    farewells_.push_back(respond);
    stage_ = Stage::leaving;
    leave_by_ = std::min(leave_by_, context_.now() + (at_once ? 0s : longest_farewell));
    context_.agenda.at(leave_by_, [] {});
    queue_.close();
    reporter_.hurry_all();
  }

  void leave() {
    Survey unfinished;
    for (const auto& [job, ledger] : keeper_.ledgers()) {
      if (!ledger.over()) unfinished.jobs.push_back(keeper_.status_of(ledger));
    }
    stage_ = Stage::gone;
    save_membership([this, unfinished] {
      links_.drop_all("it stopped");
      for (const Respond& respond : farewells_) respond(unfinished);
      out_.exit = true;
    });
  }

  Effects out_;
  Context context_;
  std::unique_ptr<balancing::Policy> policy_;
  Journal journal_{out_.store};

  View view_{context_};
  Links links_{context_, view_, [this] { return load(); }};
  Neighbours neighbours_{context_, view_, links_};
  Gossiper gossiper_{context_, view_, links_, neighbours_};
  Enrolment enrolment_;

  FileExchange files_{context_, links_, out_.files};
  LocalQueue queue_{context_, files_};
  Reporter reporter_{context_, view_, links_, queue_};
  Slots slots_{context_, view_, links_, files_, queue_, reporter_, out_.slots};
  Courier courier_{context_, view_, links_, queue_, reporter_};
  Reservations reservations_{context_, links_, queue_};
  Balancer balancer_{context_, view_, links_, queue_, slots_, courier_, reservations_, *policy_};

  Keeper keeper_{context_, view_, links_, journal_, files_, std::bind_front(&Parts::enqueue, this)};
  JobDesk job_desk_{context_, journal_, keeper_};
  PoolDesk pool_desk_{context_, view_, links_, neighbours_, files_, job_desk_};

  std::optional<Instant> remember_at_;
  Instant remembered_at_ = Instant::min();
  std::size_t remembered_ = 0;
  Stage stage_ = Stage::working;
  Instant leave_by_ = Instant::max();
  std::vector<Respond> farewells_;
};

Node::Node(Now now, Crypto& crypto, Passports& passports, NodeSetup setup)
    : parts_(std::make_unique<Parts>(now, crypto, passports, std::move(setup))) {}
Node::~Node() = default;

void Node::handle(Now now, Event&& event) {
  // A node that wakes has seldom anything left in the cache, and `settle` will visit every part.
  for (std::size_t line = 0; line < sizeof(Parts); line += 64)
    __builtin_prefetch(reinterpret_cast<const char*>(parts_.get()) + line);
  parts_->handle(now, event);
}

void Node::settle(Now now) { parts_->settle(now); }

void Node::take_effects(Effects& effects) {
  const auto take = [](auto& made, auto& into) {
    into.clear();
    if (!made.empty()) made.swap(into);
  };
  Effects& out = parts_->out_;
  take(out.links, effects.links);
  take(out.store, effects.store);
  take(out.slots, effects.slots);
  take(out.files, effects.files);
  take(out.replies, effects.replies);
  take(out.log, effects.log);
  effects.exit = std::exchange(out.exit, false);
}

std::optional<Instant> Node::next_wake() const {
  return parts_->stage_ == Parts::Stage::gone ? std::nullopt : parts_->context_.agenda.next();
}

const Member& Node::self() const { return *parts_->context_.identity.member(); }

bool Node::idle() const {
  const Load load = parts_->load();
  return load.running + load.surplus + load.leading == 0 && !parts_->reporter_.awaits_acknowledgement();
}

LinkId Node::accept_link() { return parts_->links_.accept_link(); }
Bytes Node::greeting() const { return parts_->links_.greeting(); }

std::size_t Node::message_limit(LinkId link) const {
  return parts_->links_.trusts(link) ? limits::message_bytes : limits::stranger_message_bytes;
}

}  // namespace potluck
