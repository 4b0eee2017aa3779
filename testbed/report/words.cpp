#include "testbed/report/words.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "protocol/text.hpp"

namespace potluck::testbed {
namespace {

struct Scale {
  double factor = 1;
  std::string unit;
};

Scale scale_for(std::string_view key, double value) {
  if (key.contains("bytes")) {
    constexpr std::array<std::string_view, 5> prefixes{"", "k", "M", "G", "T"};
    const auto step = static_cast<std::size_t>(std::clamp(std::log10(std::max(value, 1.0)) / 3, 0.0, 4.0));
    return {std::pow(1000.0, -static_cast<double>(step)),
            sprint(" {}B{}", prefixes.at(step), key.ends_with("_per_s") ? "/s" : "")};
  }
  if (key.ends_with("_s")) return value > 0 && value < 0.1 ? Scale{1000, " ms"} : Scale{1, " s"};
  return key == "utilisation" || key == "wasted_work" ? Scale{100, "%"} : Scale{};
}

int decimals_for(double value) {
  return value == 0 ? 0 : std::clamp(2 - static_cast<int>(std::floor(std::log10(value))), 0, 6);
}

std::string grouped(double value, int decimals) {
  std::string text = sprint("{:.{}f}", value, decimals);
  for (std::size_t end = std::min(text.find('.'), text.size()); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

}  // namespace

std::string in_words(std::string_view key, const std::optional<Estimate>& estimate) {
  if (!estimate) return "-";
  const Scale scale = scale_for(key, estimate->mean);
  const double mean = estimate->mean * scale.factor;
  const bool exact = scale.unit.empty() && mean == std::floor(mean) && estimate->margin.value_or(0) == 0;
  const int decimals = exact ? 0 : decimals_for(mean);
  const double margin = estimate->margin.value_or(0) * scale.factor;
  return grouped(mean, decimals) + (estimate->margin && !exact ? " ± " + grouped(margin, decimals) : "") + scale.unit;
}

std::string in_words(std::string_view key, std::optional<double> value) {
  return in_words(key, value ? std::optional(Estimate{*value}) : std::nullopt);
}

std::string digest_in_words(std::uint64_t digest) { return sprint("{:016x}", digest); }

Table summary_of(const History& history, std::span<const Figure> figures) {
  const auto has = [figures](std::string_view key) { return value_of(figures, key).value_or(0) > 0; };
  const auto say = [figures](std::string_view key) { return in_words(key, value_of(figures, key)); };
  const auto spread = [&say](const std::string& name) {
    return sprint("mean {}, median {}, 99% within {}, most {}", say("mean_" + name), say("p50_" + name),
                  say("p99_" + name), say("max_" + name));
  };
  Table rows{{"scenario",
              sprint("{}, seed {}, {} on {}", history.scenario, history.seed, history.real ? "played" : "simulated",
                     counted(history.nodes.size(), history.real ? "real node" : "node"))},
             {"policy", history.policy}};
  if (has("tasks")) {
    rows.push_back(
        {"tasks", sprint("{} of {} completed; attempts: {}", say("completed"), say("tasks"), say("attempts"))});
    rows.push_back({"makespan", has("makespan_over_bound")
                                    ? sprint("{}, {} × the lower bound of {}", say("makespan_s"),
                                             say("makespan_over_bound"), say("lower_bound_s"))
                                    : sprint("{}; the run ended after {}", say("makespan_s"), say("duration_s"))});
  }
  if (has("completed")) {
    rows.insert(rows.end(),
                {{"response", spread("response_s")}, {"slowdown", spread("slowdown")}, {"stretch", spread("stretch")}});
  }
  if (value_of(figures, "mean_tardiness_s")) {
    rows.push_back({"late jobs", sprint("{} of {}; tardiness mean {}, most {}", say("late_jobs"), say("jobs"),
                                        say("mean_tardiness_s"), say("max_tardiness_s"))});
  }
  if (has("tasks")) {
    rows.push_back({"utilisation", sprint("{}; {} of useful work, {} of processor time on offer", say("utilisation"),
                                          say("useful_work_s"), say("tpcc_s"))});
    rows.push_back({"wasted work", sprint("{}: {} to churn, {} to copies", say("wasted_work"), say("lost_to_churn_s"),
                                          say("lost_to_copies_s"))});
    rows.push_back({"migrations", say("migrations")});
  }
  rows.push_back({"messages", sprint("{} with {}, of which far {} with {}", say("messages"), say("bytes"),
                                     say("wide_area_messages"), say("wide_area_bytes"))});
  rows.push_back(
      {"sent per node", sprint("mean {}, most {}", say("mean_node_bytes_per_s"), say("max_node_bytes_per_s"))});
  if (has("outages")) {
    const std::string delays =
        sprint(", after mean {}, most {}", say("mean_time_to_notice_s"), say("max_time_to_notice_s"));
    rows.push_back({"outages", sprint("{}; {} noticed{}", say("outages"), say("failures_noticed"),
                                      has("failures_noticed") ? delays : "")});
  }
  rows.push_back({"false alarms", say("false_alarms")});
  rows.push_back({"guarantees",
                  history.violations.empty() ? "held" : "BROKEN: " + counted(history.violations.size(), "violation")});
  rows.push_back({"digest", digest_in_words(history.digest.value())});
  return rows;
}

Table table_of(const Comparison& comparison) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 9> columns{{{"makespan", "makespan_s"},
                                                                                  {"over bound", "makespan_over_bound"},
                                                                                  {"mean response", "mean_response_s"},
                                                                                  {"p99 response", "p99_response_s"},
                                                                                  {"late jobs", "late_jobs"},
                                                                                  {"wasted", "wasted_work"},
                                                                                  {"migrations", "migrations"},
                                                                                  {"bytes", "bytes"},
                                                                                  {"lost", "lost"}}};
  Table rows{comparison.varied};
  rows.front().emplace_back("policy");
  for (const Contender& contender : comparison.contenders)
    rows.emplace_back(contender.values).push_back(contender.policy);
  for (const auto& [heading, key] : columns) {
    const auto matters = [key = key](const Contender& each) {
      return each.estimate(key).value_or(Estimate{}).mean > 0;
    };
    if (std::ranges::none_of(comparison.contenders, matters)) continue;
    rows.front().emplace_back(heading);
    for (std::size_t row = 1; const Contender& contender : comparison.contenders) {
      rows[row++].push_back(in_words(key, contender.estimate(key)));
    }
  }
  return rows;
}

}  // namespace potluck::testbed
