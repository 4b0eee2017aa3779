// A lead's session with one other node that has, or is to have, a copy of the ledger. The lead first pulls what
// only the other has. If that is a keeper, it is then sent whatever it lacks, and every change from then on.
#pragma once

#include "node/core/ledger.hpp"

namespace potluck {

class Replica {
 public:
  enum class Phase : std::uint8_t {
    absent,
    calling,
    pulling,
    pushing,
    dismissed,  // It is no keeper, and has nothing more to give.
  };

  // The tasks whose results it pulls are added to `pulled`.
  Replica(Office& office, Ledger& ledger, NodeId node, TaskSet& pulled)
      : office_(office), ledger_(ledger), node_(node), pulled_(pulled) {}

  [[nodiscard]] Phase phase() const { return phase_; }
  [[nodiscard]] bool in_session(RequestId session) const { return watch_ && session == session_; }
  [[nodiscard]] Instant missing_since() const { return missing_since_; }
  [[nodiscard]] Instant next_call() const { return next_call_; }
  [[nodiscard]] std::uint64_t confirmed() const { return confirmed_; }  // It has every change up to this serial.
  [[nodiscard]] bool is_current() const { return phase_ == Phase::pushing && confirmed_ == ledger_.serial(); }
  [[nodiscard]] bool lacks_results() const {
    return !fresh_.results.empty() || !(unsent_ & ledger_.done()).empty() || !(round_ & ledger_.done()).empty();
  }

  [[nodiscard]] TaskSet wanted() const { return phase_ == Phase::pulling ? wanted_ : TaskSet{}; }

  void call(bool with_description);
  void give_up();

  void on_inventory(Inventory inventory);
  void on_pulled(Pulled pulled);
  void on_confirm(const Confirm& confirm);

  // Call with all changes, in order. `own` is what the lead holds itself.
  void push(const Ledger::Changes& changes, const std::optional<Report>& own, bool own_is_new);

 private:
  void pull(TaskSet tasks);
  void send(Page page, std::uint64_t serial);

  Office& office_;
  Ledger& ledger_;
  NodeId node_;
  TaskSet& pulled_;
  Phase phase_ = Phase::absent;
  RequestId session_{};
  std::optional<Watch> watch_;
  Lifetime lifetime_;  // Of the session.
  Instant missing_since_ = office_.now();
  Instant next_call_ = office_.now();
  Duration back_off_{};

  Standing told_;
  std::uint64_t blank_serial_ = 0;  // The serial at the call, if the ledger held nothing but the job then.
  Editions theirs_;
  TaskSet wanted_;  // Results that it has, and that are being pulled.
  TaskSet round_;   // Being sent page by page. With its last, all up to `round_serial_` has been.
  TaskSet unsent_;
  std::uint64_t round_serial_ = 0;
  bool reading_ = false;
  Ledger::Changes fresh_;  // They gather while the last are unconfirmed, so a far keeper gets few messages.
  bool lacks_own_ = false;
  std::optional<Report> own_;  // To be sent.
  std::uint64_t sent_ = 0;
  std::uint64_t confirmed_ = 0;
  std::uint64_t unconfirmed_bytes_ = 0;
};

}  // namespace potluck
