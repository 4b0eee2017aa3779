// The measures of a run. docs/testbed.md defines each.
#pragma once

#include <span>

#include "testbed/model/history.hpp"

namespace potluck::testbed {

struct Figure {
  std::string key;              // As in JSON and CSV. It ends in _s for seconds.
  std::optional<double> value;  // None where the run gives it no meaning.
  bool whole = false;           // A count.
};

// The same keys, in the same order, for every run.
std::vector<Figure> figures_of(const History& history);
std::optional<double> value_of(std::span<const Figure> figures, std::string_view key);

// In seconds, one for each task that has a result, ascending.
std::vector<double> responses_of(const History& history);

enum class Use : std::uint8_t {
  useful,
  lost_to_churn,   // Its node went down before the ledger had a result.
  lost_to_copies,  // Another attempt's result came first.
  open,            // The run ended before the task had a result.
};

// What became of each execution's work.
std::vector<Use> uses_of(const History& history);

}  // namespace potluck::testbed
