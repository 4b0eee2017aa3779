// Checks the pool's guarantees against what the stage has seen. It asks the nodes nothing, and believes
// nothing that they say.
#pragma once

#include "protocol/result.hpp"
#include "testbed/model/stage.hpp"

namespace potluck::testbed {

namespace guarantee {
inline constexpr std::string_view survival = "survival";
inline constexpr std::string_view one_result = "one-result";
inline constexpr std::string_view convergence = "convergence";
inline constexpr std::string_view at_most_once = "at-most-once";
inline constexpr std::string_view progress = "progress";
inline constexpr std::string_view no_blame = "no-blame";
inline constexpr std::string_view soundness = "soundness";
}  // namespace guarantee

// Every execution writes this to stdout and at the start of its output file, so a result shows where it came from.
Bytes mark_of(std::uint32_t execution);
Bytes output_head(const Bytes& mark, std::uint64_t file_size);
inline constexpr std::string_view output_name = "output";

// With those whose checkpoints it went on from.
void set_useful(History& history, std::size_t execution, bool useful);

class Referee {
 public:
  explicit Referee(World& world) : world_(world), history_(world.history) {}

  void blow(std::string_view guarantee, std::string what);

  // A ledger has made it durable. `output` is how its file begins on that disk, if it has one. True if it is
  // the first that any ledger has of its task.
  bool check_result(JobIndex job, const Result& result, std::string_view output);
  void check_ending(JobIndex job, const JobStatus& status, std::size_t stored);

 private:
  [[nodiscard]] std::string flaw_of(JobIndex job, const Result& result, std::string_view output,
                                    std::size_t number) const;

  World& world_;
  History& history_;
};

}  // namespace potluck::testbed
