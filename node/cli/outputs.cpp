#include "node/cli/outputs.hpp"

#include <algorithm>

#include "config/bad_input.hpp"
#include "node/cli/delivery.hpp"
#include "protocol/launch.hpp"
#include "protocol/limits.hpp"

namespace potluck::cli {
namespace {

bool fits_a_file_system(std::string_view place) {
  return std::ranges::all_of(split(place, '/'), [](std::string_view part) { return part.size() <= NAME_MAX; });
}

void note_what_stands(const Bytes& place, std::vector<Fingerprint>& fingerprints) {
  struct stat status{};
  if (lstat(place.c_str(), &status) != 0) return;
  if (S_ISLNK(status.st_mode)) return;  // It is kept aside, so that the user learns that its target is unchanged.
  if (!S_ISDIR(status.st_mode)) {
    fingerprints.push_back(fingerprint_of(place, status));
    return;
  }
  walk(place, [&](const Bytes& path, const struct stat& inner) {
    if (!S_ISDIR(inner.st_mode)) fingerprints.push_back(fingerprint_of(place + "/" + path, inner));
    return true;
  });
}

}  // namespace

DeclaredOutputs::DeclaredOutputs(JobSpec& spec, LocalFiles& files) {
  if (spec.outputs.empty()) return;
  const std::uint32_t tasks = task_count(spec);
  if (tasks > limits::tasks_checked_one_by_one) {
    throw BadInput("a job with --output can have {} tasks; split it", limits::tasks_checked_one_by_one);
  }
  for (Task task{1}; task <= Task{tasks}; task = successor(task)) {
    for (const Pattern& output : spec.outputs) {
      const Bytes name = expand(output, spec, task);
      const Bytes place = files.place_of(name).value_or("");
      if (place.empty() || !fits_a_file_system(place) || is_within(place, others_root)) {
        throw BadInput("the output {} of task {} must be a file name under the current directory, outside {}/",
                       cited(name), std::to_underlying(task), others_root);
      }
      declare(place, task);
    }
  }
  for (const auto& [place, task] : makers_) {
    // An output inside another task's is a clash too.
    for (std::size_t end = place.find('/'); end != Bytes::npos; end = place.find('/', end + 1)) {
      if (makers_.contains(place.substr(0, end))) declare(place.substr(0, end), task);
    }
    if (files.examine(place)) note_what_stands(place, spec.replaceable);
  }
  std::ranges::sort(spec.replaceable, {}, &Fingerprint::path);
}

void DeclaredOutputs::declare(const Bytes& place, Task task) {
  const Task maker = makers_.try_emplace(place, task).first->second;
  if (maker == task) return;
  throw BadInput(
      "tasks {} and {} would both make {}; give each task a name of its own in --output, with {{#}} for example",
      std::to_underlying(std::min(maker, task)), std::to_underlying(std::max(maker, task)), cited(place));
}

bool DeclaredOutputs::covers(const Bytes& place) const {
  for (std::size_t end = place.find('/'); end != Bytes::npos; end = place.find('/', end + 1)) {
    if (makers_.contains(place.substr(0, end))) return true;
  }
  return makers_.contains(place);
}

}  // namespace potluck::cli
