// Wires the parts of a node together, and routes each event, message and request to its part.

#include "node/core/node.hpp"

#include "node/core/farewell.hpp"
#include "node/core/pool_desk.hpp"
#include "overlay/enrolment.hpp"
#include "overlay/gossiper.hpp"
#include "protocol/limits.hpp"
#include "protocol/overloaded.hpp"

namespace potluck {
namespace {

constexpr Duration remembering_interval = 1s;
constexpr Duration ample_remembering_interval = 30min;  // With so many remembered, some will still be there.

Profile completed(NodeSetup& setup) {
  setup.profile.boot = setup.recovered.boot;
  setup.profile.release = POTLUCK_RELEASE;
  setup.profile.takes_guests = setup.profile.takes_guests && setup.policy->shares();
  setup.profile.keeps = setup.policy->shares();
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
        keepers_(policy_->shares() ? setup.keepers : 1),
        enrolment_(context_, view_, links_, std::move(setup.recovered.membership.tickets),
                   [this](std::function<void()> then) { save_membership(std::move(then)); }) {
    for (const Passport& passport : setup.recovered.membership.peers) {
      if (const MemberPtr member = view_.check(passport)) view_.learn(member, true);
    }
    if (setup.recovered.membership.chain.empty()) save_membership([] {});
    keeper_.recover(setup.recovered);
    if (setup.recovered.membership.forgetful) pool_desk_.reclaim_jobs(250ms);
  }

  void handle(Now now, Event& event) {
    context_.agenda.set_time(now);
    if (gone_ && !std::holds_alternative<event::Stored>(event)) return;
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
                   [this](event::ChunkRead& e) {
                     farewell_.put_off();
                     links_.send(e.peer, std::move(e.chunk));
                   },
                   [this](event::ChunkWritten& e) { files_.on_written(e); },
                   [this](event::ClientRequest& e) { on_request(e.client, std::move(e.request)); },
                   [this](event::ClientGone& e) { pool_desk_.on_client_gone(e.client); },
               },
               event);
    take_notices();
  }

  void settle(Now now) {
    context_.agenda.set_time(now);
    for (bool again = !gone_; again;) {
      while (context_.agenda.run_one()) take_notices();
      const Load current = load();
      if (gossiper_.settle(current)) {
        remember_peers();
        keeper_.on_view_grew();
      }
      balancer_.decide(current);
      again = take_notices();
      balancer_.fill_slots();
      reporter_.flush();
      again = take_notices() || again;
      if (farewell_.settle()) leave();
      if (!office_.touched.empty()) {
        job_desk_.settle(keeper_.settle());
        again = again || !office_.touched.empty() || links_.has_notice() || load() != current || reporter_.has_urgent();
      }
      again = !gone_ && (again || context_.agenda.next().value_or(Instant::max()) <= now.instant);
    }
    journal_.flush();
  }

 private:
  friend class Node;

  [[nodiscard]] Load load() const {
    Load load = queue_.load();
    load.leading = keeper_.leading();
    return load;
  }

  bool take_notices() {
    bool any = false;
    while (links_.has_notice() && !gone_) {
      Notice notice = links_.take_notice();
      any = true;
      std::visit(Overloaded{
                     [this](PeerUp& up) { on_peer_up(up.peer); },
                     [this](PeerDown& down) { on_peer_down(down); },
                     [this](Delivery& delivery) { on_message(delivery.from, delivery.message); },
                     [this](StrangerNews& news) { enrolment_.on_stranger(news); },
                 },
                 notice);
    }
    return any;
  }

  void on_peer_up(NodeId peer) {
    neighbours_.on_peer_up(peer);
    finder_.on_peer_up(peer);
    keeper_.on_peer_up(peer);
  }

  void on_peer_down(const PeerDown& down) {
    const NodeId peer = down.peer;
    neighbours_.on_peer_down(peer);
    enrolment_.on_settled_with(peer);
    keeper_.on_peer_down(down);
    courier_.on_peer_down(peer);
    reservations_.on_peer_down(peer);
    balancer_.on_peer_down(peer);
    files_.on_peer_down(peer);
    finder_.on_peer_down(peer);
    waves_.on_peer_down(peer);
    errands_.on_peer_down(peer);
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
                   [&](Wave& m) { waves_.on_wave(peer, m); },
                   [&](Echo& m) { waves_.on_echo(peer, std::move(m)); },
                   [&](Batch& m) {
                     if (m.roster) finder_.on_roster(peer, m.roster, Part::unsaid);
                     balancer_.on_batch(peer, m);
                   },
                   [&](Receipt& m) { courier_.on_receipt(peer, m); },
                   [&](StealRequest& m) { balancer_.on_steal(from, m); },
                   [&](CopyRequest& m) { on_copy_request(*from, m); },
                   [&](NoWork& m) { balancer_.on_no_work(peer, m); },
                   [&](Wake&) { balancer_.on_request_lapsed(peer); },
                   [&](Reservation& m) { balancer_.on_reservation({peer, m.id}); },
                   [&](Claim& m) { balancer_.on_claim(peer, m); },
                   [&](Withdrawal& m) { queue_.remove_place({peer, m.reservation}); },
                   [&](Report& m) { keeper_.on_report(from, std::move(m)); },
                   [&](Ack& m) {
                     gossiper_.on_hints(peer, m.hints);
                     holder_.on_ack(peer, m);
                   },
                   [&](Roster& m) { on_roster(peer, std::make_shared<const Roster>(std::move(m))); },
                   [&](Inquiry& m) { keeper_.on_inquiry(peer, std::move(m)); },
                   [&](Appoint& m) { keeper_.on_appoint(from, std::move(m)); },
                   [&](Inventory& m) { keeper_.on_inventory(*from, std::move(m)); },
                   [&](Pull& m) { keeper_.on_pull(peer, std::move(m)); },
                   [&](Pulled& m) { keeper_.on_pulled(peer, std::move(m)); },
                   [&](Entries& m) { keeper_.on_entries(peer, std::move(m)); },
                   [&](Confirm& m) { keeper_.on_confirm(peer, m); },
                   [&](Live& m) { keeper_.on_live(peer, std::move(m)); },
                   [&](ChunkRequest& m) { files_.on_request(peer, m); },
                   [&](Chunk& m) { files_.on_chunk(peer, std::move(m)); },
                   [&](Forward& m) { errands_.on_forward(peer, std::move(m)); },
                   [&](Answer& m) { errands_.on_answer(peer, std::move(m)); },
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
            [&](request::Shutdown& r) {
              awaiting_exit_.push_back(respond);
              farewell_.begin(r.at_once);
            },
            [&](request::Submit& r) { job_desk_.submit(std::move(r.spec), respond); },
            [&](request::FindJobs& r) { pool_desk_.find_jobs(r, respond); },
            [&](request::Fetch& r) { pool_desk_.fetch(client, request.lead.value_or(context_.self()), r, respond); },
            [&](auto&) { errands_.run(std::move(request), respond); },
        },
        request.body);
  }

  // For both the keeper and the holder

  void on_copy_request(const Member& asker, const CopyRequest& request) {
    if (!policy_->shares() || !keeper_.grant_copy(asker, request)) links_.send(asker.id, NoWork{request.id});
  }

  void on_roster(NodeId peer, const RosterPtr& roster) {
    finder_.on_roster(peer, roster, roster->part);
    if (peer != context_.self() || roster->part == Part::unsaid) keeper_.on_roster(peer, roster);
  }

  void answer_wave(const Wave& wave, Waves::Deliver deliver) {
    if (wave.news) {
      // Only to those that are at work on the job.
      const Standing& standing = wave.news->standing;
      if (queue_.find(standing.job) != nullptr) finder_.on_roster(standing.lead(), wave.news, Part::leads);
      if (keeper_.find(standing.job) != nullptr) keeper_.on_roster(standing.lead(), wave.news);
    } else if (!wave.summons) {
      return pool_desk_.answer_wave(wave.jobs, std::move(deliver));
    } else if (const MemberPtr caller =
                   wave.summons->node == context_.self() ? view_.check(wave.summons->caller) : nullptr) {
      view_.learn(caller, true);
      links_.connect(caller->id);
    }
    deliver({});
  }

  // Membership

  void set_addresses(std::vector<Address> addresses) {
    context_.identity.set_addresses(std::move(addresses));
    gossiper_.announce(context_.identity.member());
  }

  void save_membership(std::function<void()> then) {
    Membership membership{context_.identity.member()->passport.chain, enrolment_.tickets(), view_.worth_remembering(),
                          pool_desk_.is_reclaiming()};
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

  void leave() {
    const Survey stranded{.jobs = farewell_.stranded_jobs()};
    gone_ = true;
    save_membership([this, stranded] {
      links_.drop_all("it stopped");
      for (const Respond& respond : awaiting_exit_) respond(stranded);
      out_.exit = true;
    });
  }

  Effects out_;
  Context context_;
  std::unique_ptr<balancing::Policy> policy_;
  std::uint32_t keepers_;
  Journal journal_{out_.store};

  View view_{context_};
  Links links_{context_, view_, [this] { return load(); }};
  Neighbours neighbours_{context_, view_, links_};
  Gossiper gossiper_{context_, view_, links_, neighbours_};
  Enrolment enrolment_;
  Waves waves_{context_, links_, neighbours_, std::bind_front(&Parts::answer_wave, this)};

  FileExchange files_{context_, links_, journal_, out_.files};
  LocalQueue queue_{context_, files_};
  Reporter reporter_{context_, view_, links_, files_, queue_, policy_->takes_tail_copies()};
  Slots slots_{context_, view_, links_, files_, queue_, reporter_, out_.slots};
  Courier courier_{context_, view_, links_, queue_, reporter_};
  Reservations reservations_{context_, links_, queue_};
  Balancer balancer_{context_, view_, links_, queue_, slots_, courier_, reservations_, *policy_};
  Holder holder_{context_, files_, queue_, reporter_, slots_, courier_, reservations_, balancer_};
  LeadFinder finder_{context_, view_, links_, waves_, queue_, holder_};

  Office office_{context_, view_, links_, waves_, journal_, files_, holder_};
  Keeper keeper_{office_, finder_};
  JobDesk job_desk_{office_, keeper_, keepers_};
  Errands errands_{office_, job_desk_};
  PoolDesk pool_desk_{office_, job_desk_, errands_};
  Farewell farewell_{office_, slots_, reporter_, keeper_};

  std::optional<Instant> remember_at_;
  Instant remembered_at_ = Instant::min();
  std::size_t remembered_ = 0;
  bool gone_ = false;  // It has only its goodbyes left to say.
  std::vector<Respond> awaiting_exit_;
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

std::optional<Instant> Node::next_wake() const { return parts_->gone_ ? std::nullopt : parts_->context_.agenda.next(); }

const Member& Node::self() const { return *parts_->context_.identity.member(); }

bool Node::idle() const {
  const Load load = parts_->load();
  return load.running + load.surplus == 0 && !parts_->keeper_.has_unfinished() &&
         !parts_->reporter_.awaits_acknowledgement();
}

LinkId Node::accept_link() { return parts_->links_.accept_link(); }
Bytes Node::greeting() const { return parts_->links_.greeting(); }

std::size_t Node::message_limit(LinkId link) const {
  return parts_->links_.trusts(link) ? limits::message_bytes : limits::stranger_message_bytes;
}

}  // namespace potluck
