// Turns the host's links into conversations with members: dials on demand, admits, and watches liveness.
//
// The contract: what `send` is given arrives once and in order, or else a PeerDown follows. So nothing
// above this needs to retransmit on a timer; it starts afresh after each PeerDown.
#pragma once

#include <boost/container/flat_set.hpp>

#include <deque>
#include <functional>
#include <map>

#include "overlay/view.hpp"
#include "protocol/messages.hpp"

namespace potluck {

// How long a peer may be silent while work depends on it. The longer it has had nothing to report, the longer
// its tasks are: then less is lost by waiting, and more by a false alarm. So it gets half that time, within these.
inline constexpr Duration working_patience = 3s;
inline constexpr Duration longest_working_patience = 60s;

using NodeSet = boost::container::flat_set<NodeId>;  // For a few.

struct PeerUp {
  NodeId peer;
};

// Also when a dial fails, and when an idle link closes.
struct PeerDown {
  enum class Cause : std::uint8_t {
    failed,   // It went silent, its link broke, it cannot be dialled, or it is back in another life.
    left,     // It said that it stops.
    neither,  // The link was idle or is replaced, this node was itself stalled, or the peer thought so. It may well be
              // at work.
  };

  NodeId peer;
  Cause cause{};
};

struct Delivery {
  MemberPtr from;
  Message message;
};

// On a link with a node of another pool, which is good only for redeeming a ticket.
struct StrangerNews {
  LinkId link{};
  MemberPtr stranger;              // Null once the link has closed.
  std::optional<Message> message;  // None when a call has just got through.
  std::string reason;              // Why it closed.
};

using Notice = std::variant<PeerUp, PeerDown, Delivery, StrangerNews>;

class Links {
 public:
  Links(Context& context, View& view, std::function<Load()> current_load);

  // From the host.
  LinkId accept_link() { return new_link({}); }
  [[nodiscard]] Bytes greeting() const;
  [[nodiscard]] bool trusts(LinkId link) const;
  void on_opened(LinkId link, const ExchangeKey& remote, std::string_view greeting, const std::string& from);
  void on_message(LinkId link, std::string_view bytes);
  void on_piece(LinkId link);
  void on_closed(LinkId link, const std::string& reason);

  // Sending to this node itself works too.
  void send(NodeId peer, Message message);
  void connect(NodeId peer);
  [[nodiscard]] bool is_up(NodeId peer) const;

  // Holds a peer to the working patience. Calls pair up, and a PeerDown does not end them.
  void watch(NodeId peer);
  void unwatch(NodeId peer);

  // Links to these stay open when idle.
  NodeSet& kept_open() { return kept_open_; }

  LinkId call_stranger(const Address& address);
  void tell_stranger(LinkId link, Message message);
  void dismiss_stranger(LinkId link, const std::string& reason);

  void drop_all(const std::string& reason);
  [[nodiscard]] bool has_notice() const { return !notices_.empty(); }
  Notice take_notice();
  [[nodiscard]] Hint own_hint();

 private:
  struct Session;
  using Cause = PeerDown::Cause;

  // Who is at the other end of a link.
  struct Presence {
    MemberPtr member;
    LifeId life{};
    Instant born{};
  };

  // A new link to a peer that has one already. If it is the same life, the link waits for its first message, since
  // the peer may have meant to call somebody else. If it is another, the old link is asked whether it still lives.
  struct Candidate {
    Presence presence;
    std::string from;
    Instant since{};
    std::vector<Bytes> held;  // What it has said meanwhile.
  };

  struct Link {
    Session* session = nullptr;  // Once it is open to a member.
    std::optional<NodeId> peer;  // Whom it was dialled for, or leads to.
    MemberPtr stranger;
    bool dialled = false;
    bool open = false;
  };

  struct Session {
    NodeId peer;
    MemberPtr member;
    LifeId life{};
    Instant born{};
    std::vector<LinkId> links;  // Two, if both ends dialled at once. Each sends on its first.
    std::optional<LinkId> dialling;
    std::size_t addresses_tried = 0;
    std::vector<Message> unsent;
    std::uint64_t load_number = 0;  // As last told.
    Duration round_trip = Duration::max();
    Instant up_since{};  // Or since when it is being dialled.
    Instant last_heard{};
    Instant last_sent{};
    Instant last_used{};
    Instant last_business{};           // When it last spoke of work, or was given something to answer.
    std::optional<Instant> pinged_at;  // And nothing heard since.
    bool overdue = false;              // The answer to that ping is.
    std::optional<Instant> check_at;
  };

  [[nodiscard]] Session* find_session(NodeId peer) const;
  Session& session_with(NodeId peer);
  void refresh_load();
  LinkId new_link(Link state);
  void dial_next(NodeId peer, const std::string& reason);
  void consider(LinkId link, Presence presence, const std::string& from);
  void admit_candidate(LinkId link);
  void refuse_twins_of(Session& session, Instant asked_at);
  void meet_own_key(LinkId link, const Greeting& hello, const std::string& from);
  void admit(LinkId link, const Presence& presence);
  void refuse(LinkId link, const std::string& from, const std::string& reason, Goodbye goodbye = {.refused = true});
  void deliver(LinkId link, std::string_view bytes);
  void transmit(LinkId link, Message&& message, bool with_load = false);
  void send_on(Session& session, Message&& message);
  void receive(Session& session, Envelope& envelope);
  void update_view(Session& session, const Envelope& envelope);
  void on_goodbye(Session& session, const Goodbye& goodbye);
  void hang_up(LinkId link, bool twin = false);
  [[nodiscard]] Cause cause_of_losing(const Session& session) const;
  void end(NodeId peer, Cause cause, const std::string& reason);
  void part_from(Session& session, const Goodbye& goodbye, Cause cause = Cause::neither);
  void note_business(Session& session);
  void ping(Session& session);
  [[nodiscard]] Duration patience_with(const Session& session) const;
  void check(Session& session);
  void check_at(Session& session, Instant when);
  [[nodiscard]] bool needs(NodeId peer) const { return watches_.contains(peer) || kept_open_.contains(peer); }

  Context& context_;
  View& view_;
  std::function<Load()> current_load_;
  LifeId life_;
  Instant born_;
  Load told_load_;
  std::uint64_t load_number_ = 1;
  LinkId last_link_{};
  Lookup<LinkId, Link> links_;
  Lookup<NodeId, std::unique_ptr<Session>> sessions_;
  std::map<LinkId, Candidate> candidates_;
  Lookup<NodeId, std::size_t> watches_;
  NodeSet kept_open_;
  std::deque<Notice> notices_;
};

}  // namespace potluck
