// A keeper that does not lead: it stores what the lead sends, and watches it.
#pragma once

#include <deque>

#include "node/core/ledger.hpp"

namespace potluck {

// What a lead held itself when it was last heard.
struct Legacy {
  MemberPtr lead;
  Report report;
  Instant heard_at{};
  PeerDown::Cause cause = PeerDown::Cause::neither;
};

class Follower {
 public:
  Follower(Office& office, Ledger& ledger, MemberPtr lead, RequestId session)
      : office_(office), ledger_(ledger), legacy_{std::move(lead)}, session_(session) {}

  [[nodiscard]] NodeId lead() const { return legacy_.lead->id; }
  [[nodiscard]] RequestId session() const { return session_; }
  [[nodiscard]] const Legacy& legacy() const { return legacy_; }
  [[nodiscard]] bool is_busy() const { return !inbox_.empty(); }
  [[nodiscard]] bool has_failed() const { return failed_; }

  void on_entries(Entries entries);

 private:
  void take_next();
  void store(const Entries& entries, std::optional<Page> page, std::size_t weight);

  Office& office_;
  Ledger& ledger_;
  Legacy legacy_;
  RequestId session_;
  Watch watch_{office_.links, lead()};
  std::deque<Entries> inbox_;  // The first one's files are being fetched.
  bool failed_ = false;
  Lifetime lifetime_;
};

}  // namespace potluck
