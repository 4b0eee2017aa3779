#include "protocol/job.hpp"

#include <algorithm>

#include "protocol/limits.hpp"
#include "protocol/text.hpp"

namespace potluck {
namespace {

bool is_sound(const ValueList& list) {
  return std::ranges::is_sorted(list.ends) && (list.ends.empty() || list.ends.back() <= list.packed.size());
}

bool sources_are_sound(const std::vector<Source>& sources) {
  const Source* previous = nullptr;
  for (const Source& source : sources) {
    if (!is_sound(source.list) || source.list.packed.contains('\0')) return false;
    if (source.paired && (previous == nullptr || previous->size() != source.size())) return false;
    previous = &source;
  }
  return true;
}

bool patterns_are_sound(const JobSpec& spec) {
  const auto sound = [&](const Pattern& pattern) {
    return std::ranges::all_of(pattern.pieces, [&](const Piece& piece) {
      return !piece.text.contains('\0') && (!piece.uses_value() || piece.source < spec.sources.size());
    });
  };
  return std::ranges::all_of(spec.words, sound) && std::ranges::all_of(spec.mentions, sound) &&
         std::ranges::all_of(spec.outputs, sound) && std::ranges::all_of(spec.environment, sound, &Variable::value);
}

}  // namespace

bool Pattern::is_literal() const {
  return std::ranges::all_of(pieces, [](const Piece& piece) { return piece.fill == Fill::literal; });
}

void Pattern::append(const Piece& piece) {
  if (piece.fill == Fill::literal && !pieces.empty() && pieces.back().fill == Fill::literal) {
    pieces.back().text += piece.text;
  } else {
    pieces.push_back(piece);
  }
}

std::string_view ValueList::at(std::uint32_t index) const {
  const std::uint32_t begin = index == 0 ? 0 : ends[index - 1];
  return std::string_view(packed).substr(begin, ends[index] - begin);
}

void ValueList::push_back(std::string_view value) {
  packed += value;
  ends.push_back(static_cast<std::uint32_t>(packed.size()));
}

std::uint32_t task_count(const JobSpec& spec) {
  constexpr std::uint64_t too_many = limits::tasks + 1;
  std::uint64_t count = std::min<std::uint64_t>(spec.repeat, too_many);
  for (const Source& source : spec.sources) {
    if (!source.paired) count = std::min(count * source.size(), too_many);
  }
  return static_cast<std::uint32_t>(count);
}

std::optional<std::string> find_flaw(const JobSpec& spec) {
  if (spec.words.empty()) return "the job has no command";
  if (!sources_are_sound(spec.sources) || !patterns_are_sound(spec)) return "the job's values do not fit its command";
  if (task_count(spec) > limits::tasks) return sprint("the job has more than {} tasks", limits::tasks);
  if (spec.keepers > limits::keepers) return sprint("the job has more than {} keepers", limits::keepers);
  const bool files_are_sound =
      is_sound(spec.mentions_by_task) && std::ranges::is_sorted(spec.shipments, {}, &Shipment::name) &&
      (spec.alias.empty() || (spec.alias.starts_with('/') && is_plain_path(spec.alias.substr(1)))) &&
      std::ranges::all_of(spec.shipments, [](const Shipment& shipment) {
        return std::ranges::all_of(shipment.files, is_plain_path, &File::path);
      });
  if (!files_are_sound) return "the job's list of files is malformed";
  return std::nullopt;
}

std::vector<Blob> blobs_of(const JobSpec& spec) {
  std::vector<Blob> blobs;
  for (const Shipment& shipment : spec.shipments) {
    for (const File& file : shipment.files) append_blob(blobs, file.content);
  }
  return blobs;
}

bool can_run(const Member& node, const JobSpec& spec) {
  const Profile& profile = node.profile;
  const bool welcome = profile.takes_guests && (profile.allows_network || !spec.network);
  return profile.slots > 0 && (welcome || node.id == spec.origin) &&
         std::ranges::all_of(spec.required, [&](const Label& label) {
           return std::ranges::find(profile.labels, label) != profile.labels.end();
         });
}

}  // namespace potluck
