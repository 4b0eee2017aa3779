#include "node/cli/wording.hpp"

#include <algorithm>
#include <array>

#include "protocol/launch.hpp"
#include "protocol/text.hpp"
#include "protocol/units.hpp"

namespace potluck::cli {

std::string failure_in_words(const Result& result) {
  const std::string where = result.node_name.empty() ? "" : " on " + printable(result.node_name);
  return sprint("{}{}: {}", result.ending == Ending::lost ? "was lost" : "failed", where, cause_of_failure(result));
}

std::string setback_in_words(const Setback& setback) {
  constexpr std::array<std::string_view, 5> causes{"the node died within a minute of the start", "the node was lost",
                                                   "the node was stopped", "the node failed whatever it took",
                                                   "failed"};
  return sprint("attempt {} on {}: {}{}", std::to_underlying(setback.attempt), printable(setback.node_name),
                causes.at(std::to_underlying(setback.cause)),
                setback.detail.empty() ? "" : " (" + printable(setback.detail) + ")");
}

std::string task_in_words(const JobSpec& spec, Task task) {
  std::vector<std::string> values = values_of(spec, task);
  for (std::string& value : values) value = cited(value);
  return sprint("task {}{}", std::to_underlying(task), values.empty() ? "" : " (" + join(values, " ") + ")");
}

std::string counts_in_words(const JobStatus& job) {
  std::string words = counted(job.succeeded, "task") + " succeeded";
  if (job.failed > job.lost) words += sprint(", {} failed", job.failed - job.lost);
  if (job.lost > 0) words += sprint(", {} lost", job.lost);
  if (job.running > 0) words += sprint(", {} running", job.running);
  const std::uint32_t rest = job.tasks - std::min(job.tasks, job.ended() + job.running);
  if (rest > 0) words += sprint(", {} {}", rest, job.over() ? "cancelled" : "waiting");
  return words;
}

std::string retry_in_words(const JobStatus& job) {
  return sprint("{}`potluck retry {}` runs the tasks that have not succeeded",
                job.lost > 0 ? "whether a lost task ran is unknown; if another start does no harm, " : "",
                to_string(job.id));
}

std::string tallies_in_words(const JobStatus& job) {
  constexpr std::size_t shown = 24;
  std::vector<Tally> tallies = job.tallies;
  std::ranges::sort(tallies, [](const Tally& one, const Tally& other) {
    return std::tie(other.tasks, one.name) < std::tie(one.tasks, other.name);
  });
  std::vector<std::string> parts;
  for (const Tally& tally : std::span(tallies).first(std::min(shown, tallies.size()))) {
    parts.push_back(sprint("{} {}", printable(tally.name), tally.tasks));
  }
  if (tallies.size() > shown) parts.push_back("and " + counted(tallies.size() - shown, "more node"));
  return join(parts, ", ");
}

std::string progress_line(const JobStatus& job, double rate, std::size_t width) {
  std::string words = sprint(" {}/{}", job.ended(), job.tasks);
  if (rate > 0) {
    const double seconds_left = std::min((job.tasks - job.ended()) / rate, 1e9);
    const auto left = std::chrono::ceil<std::chrono::seconds>(std::chrono::duration<double>(seconds_left));
    words += rate >= 1 ? sprint("  {:.{}f}/s", rate, rate < 10 ? 1 : 0) : sprint("  {:.1f}/min", 60 * rate);
    words += sprint("  {} left", left < 1min ? sprint("{}s", left.count()) : describe(left));
  }
  words += sprint("  {} running", job.running);
  if (job.failed > 0) words += sprint("  {} failed", job.failed);
  constexpr std::size_t room_for_words = 56;  // Fixed, so that the bar does not jump as they change.
  const std::size_t length = std::clamp<std::size_t>(width - std::min(width, room_for_words), 10, 40);
  const std::size_t filled = length * job.ended() / std::max(job.tasks, 1U);
  return "[" + std::string(filled, '#') + std::string(length - std::min(length, filled), '-') + "]" + words;
}

}  // namespace potluck::cli
