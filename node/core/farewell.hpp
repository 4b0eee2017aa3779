// A node's orderly leaving. Results and checkpoints reach their ledgers first, and those ledgers another keeper.
// On hearing the goodbye, leads take back the rest and keepers take over.
#pragma once

#include "node/core/keeper.hpp"

namespace potluck {

class Farewell {
 public:
  Farewell(Office& office, const Slots& slots, const Reporter& reporter, const Keeper& keeper)
      : office_(office), slots_(slots), reporter_(reporter), keeper_(keeper) {}

  void begin(bool at_once);

  // A peer is still fetching files from this node.
  void put_off();

  // True when the node is to say goodbye.
  bool settle();

  // The unfinished jobs that no other keeper can carry on.
  [[nodiscard]] std::vector<JobStatus> stranded_jobs() const;

 private:
  void hand_over_ledgers();

  Office& office_;
  const Slots& slots_;
  const Reporter& reporter_;
  const Keeper& keeper_;
  enum class Stage : std::uint8_t { staying, handing_in, handing_over } stage_ = Stage::staying;
  bool at_once_ = false;
  Instant began_{};
  Instant leave_by_{};
  std::optional<Instant> check_at_;
  std::size_t unsafe_ledgers_ = 0;
};

}  // namespace potluck
