// A job's description: patterns, and the sources of the values that fill them in for each task.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "protocol/files.hpp"
#include "protocol/member.hpp"

namespace potluck {

enum class Fill : std::uint8_t {
  literal,
  whole,      // {}
  stem,       // {.}
  base,       // {/}
  directory,  // {//}
  base_stem,  // {/.}
  number,     // {#}
};
constexpr Fill last_of(Fill /*kind*/) { return Fill::number; }

struct Piece {
  Fill fill{};
  std::uint32_t source = 0;
  Bytes text;  // If literal.
  [[nodiscard]] bool uses_value() const { return fill != Fill::literal && fill != Fill::number; }
  friend bool operator==(const Piece&, const Piece&) = default;
};

struct Pattern {
  std::vector<Piece> pieces;

  static Pattern literal(Bytes text) { return {{{.text = std::move(text)}}}; }
  [[nodiscard]] bool is_literal() const;
  void append(const Piece& piece);
  friend bool operator==(const Pattern&, const Pattern&) = default;
};

// Many values in two allocations.
struct ValueList {
  Bytes packed;
  std::vector<std::uint32_t> ends;

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(ends.size()); }
  [[nodiscard]] std::string_view at(std::uint32_t index) const;
  void push_back(std::string_view value);
};

struct NumberRange {
  std::uint64_t first = 0;
  std::uint64_t step = 1;
  std::uint32_t count = 0;
  std::uint8_t width = 0;  // Padded with zeros to this many digits.
};

struct Source {
  ValueList list;
  std::optional<NumberRange> numbers;  // In place of the list.
  bool paired = false;                 // Steps with the source before it, instead of crossing it.

  [[nodiscard]] std::uint32_t size() const { return numbers ? numbers->count : list.size(); }
};

struct Variable {
  Bytes name;
  Pattern value;
};

// The files that a task gets if it mentions `name`.
struct Shipment {
  Bytes name;
  std::vector<File> files;
};

// Recognises a file that stood where an output will land, for as long as nobody changes it.
struct Fingerprint {
  Bytes path;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  WallTime changed{};
  friend bool operator==(const Fingerprint&, const Fingerprint&) = default;
};

struct JobSpec {
  JobId id{};
  NodeId origin;
  WallTime submitted{};
  Bytes name;

  std::vector<Pattern> words;
  std::vector<Variable> environment;
  std::vector<Source> sources;
  std::uint32_t repeat = 1;
  std::vector<Label> required;
  bool live = false;  // Output is passed on while the task runs.

  std::vector<Pattern> mentions;    // Names to look up among the shipments.
  ValueList mentions_by_task;       // More of them, NUL-separated, where every task is its own command.
  std::vector<Shipment> shipments;  // In order of name.
  Bytes alias;                      // An absolute path at which tasks also find their directory.
  std::vector<Pattern> outputs;
  std::vector<Fingerprint> replaceable;  // In order of path.

  Duration timeout{};           // For each attempt. None if zero.
  std::uint32_t retries = 0;    // Further attempts after a task's own failure.
  std::uint32_t max_fails = 0;  // The job stops at this many failed tasks. Never, if zero.
  std::uint32_t keepers = 0;    // How many nodes keep its ledger. The origin fills it in.
  bool checkpoints = false;
  bool network = false;
  bool rerunnable = false;

  // A second start of a task could do harm, so each start needs the origin's grant.
  [[nodiscard]] bool has_effects() const { return network && !rerunnable; }
};

struct Job {
  JobSpec spec;
  Signed signed_spec;
  std::uint32_t tasks = 0;

  [[nodiscard]] JobId id() const { return spec.id; }
};
using JobPtr = std::shared_ptr<const Job>;

// Saturates just above limits::tasks.
std::uint32_t task_count(const JobSpec& spec);

// What makes a description unusable, if anything. The functions of launch.hpp rely on this check.
std::optional<std::string> find_flaw(const JobSpec& spec);

std::vector<Blob> blobs_of(const JobSpec& spec);

bool can_run(const Member& node, const JobSpec& spec);

}  // namespace potluck
