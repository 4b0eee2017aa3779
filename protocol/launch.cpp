#include "protocol/launch.hpp"

#include <algorithm>

#include "protocol/text.hpp"

namespace potluck {
namespace {

// Task numbers count through the crossed sources like the digits of a number, the last source fastest.
std::uint32_t stride_of(const JobSpec& spec, std::size_t source) {
  std::uint32_t stride = spec.repeat;
  for (std::size_t later = source + 1; later < spec.sources.size(); ++later) {
    if (!spec.sources[later].paired) stride *= spec.sources[later].size();
  }
  return stride;
}

Bytes value_of(const JobSpec& spec, std::size_t index, Task task) {
  const Source& source = spec.sources[index];
  const std::uint32_t position = (std::to_underlying(task) - 1) / stride_of(spec, index) % source.size();
  if (!source.numbers) return Bytes(source.list.at(position));
  Bytes digits = std::to_string(source.numbers->first + (source.numbers->step * position));
  if (digits.size() < source.numbers->width) digits.insert(0, source.numbers->width - digits.size(), '0');
  return digits;
}

std::string_view base_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view stem_of(std::string_view path) {
  const std::size_t dot = base_of(path).rfind('.');
  return dot == std::string_view::npos ? path : path.substr(0, path.size() - base_of(path).size() + dot);
}

std::string_view without_final_slashes(std::string_view path) {
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  return path;
}

std::string_view directory_of(std::string_view path) {
  path = without_final_slashes(path);
  const std::size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "." : without_final_slashes(path.substr(0, slash + 1));
}

std::string_view slice(std::string_view value, Fill fill) {
  switch (fill) {
    case Fill::stem:
      return stem_of(value);
    case Fill::base:
      return base_of(value);
    case Fill::directory:
      return directory_of(value);
    case Fill::base_stem:
      return stem_of(base_of(value));
    default:
      return value;
  }
}

struct Axis {
  std::uint32_t size;
  std::uint32_t stride;
};

// The digits of the task number on which a pattern depends.
std::vector<Axis> axes_of(const Pattern& pattern, const JobSpec& spec) {
  const std::uint32_t tasks = task_count(spec);
  if (tasks == 0 || std::ranges::count(pattern.pieces, Fill::number, &Piece::fill) > 0) return {{tasks, 1}};
  std::vector<bool> used(spec.sources.size());
  for (const Piece& piece : pattern.pieces) {
    if (!piece.uses_value()) continue;
    std::size_t source = piece.source;
    while (spec.sources[source].paired) --source;
    used[source] = true;
  }
  std::vector<Axis> axes;
  for (std::size_t source = 0; source < used.size(); ++source) {
    if (used[source]) axes.push_back({spec.sources[source].size(), stride_of(spec, source)});
  }
  return axes;
}

}  // namespace

Bytes expand(const Pattern& pattern, const JobSpec& spec, Task task) {
  Bytes text;
  for (const Piece& piece : pattern.pieces) {
    if (piece.uses_value()) {
      text += slice(value_of(spec, piece.source, task), piece.fill);
    } else {
      text += piece.fill == Fill::number ? std::to_string(std::to_underlying(task)) : piece.text;
    }
  }
  return text;
}

std::uint32_t filling_count(const Pattern& pattern, const JobSpec& spec) {
  std::uint32_t count = 1;
  for (const Axis axis : axes_of(pattern, spec)) count *= axis.size;
  return count;
}

void for_each_filling(const Pattern& pattern, const JobSpec& spec, const std::function<void(Task)>& visit) {
  const std::vector<Axis> axes = axes_of(pattern, spec);
  const std::uint32_t count = filling_count(pattern, spec);
  for (std::uint32_t filling = 0; filling < count; ++filling) {
    std::uint32_t number = 1;
    std::uint32_t rest = filling;
    for (const Axis axis : axes) {
      number += rest % axis.size * axis.stride;
      rest /= axis.size;
    }
    visit(Task{number});
  }
}

std::vector<Bytes> values_of(const JobSpec& spec, Task task) {
  std::vector<Bytes> values;
  values.reserve(spec.sources.size());
  for (std::size_t source = 0; source < spec.sources.size(); ++source) values.push_back(value_of(spec, source, task));
  return values;
}

std::vector<File> inputs_of(const JobSpec& spec, Task task) {
  std::vector<File> inputs;
  const auto look_up = [&](std::string_view name) {
    const auto found = std::ranges::lower_bound(spec.shipments, name, {}, &Shipment::name);
    if (found != spec.shipments.end() && found->name == name) {
      inputs.insert(inputs.end(), found->files.begin(), found->files.end());
    }
  };
  for (const Pattern& mention : spec.mentions) look_up(expand(mention, spec, task));
  if (std::to_underlying(task) <= spec.mentions_by_task.size()) {
    std::ranges::for_each(split(spec.mentions_by_task.at(std::to_underlying(task) - 1), '\0'), look_up);
  }
  std::ranges::stable_sort(inputs, {}, &File::path);
  const auto repeats = std::ranges::unique(inputs, {}, &File::path);
  inputs.erase(repeats.begin(), repeats.end());
  return inputs;
}

Bytes place_of(std::string_view name, std::string_view alias) {
  const bool aliased = !alias.empty() && is_within(name, alias);
  if (name.starts_with('/') && !aliased) return Bytes(name);
  Bytes place;
  for (const std::string_view part : split(name.substr(aliased ? alias.size() : 0), '/')) {
    if (part.empty() || part == ".") continue;
    if (!place.empty()) place += '/';
    place += part;
  }
  return place;
}

std::vector<Bytes> outputs_of(const JobSpec& spec, Task task) {
  std::vector<Bytes> outputs;
  outputs.reserve(spec.outputs.size());
  for (const Pattern& output : spec.outputs) outputs.push_back(place_of(expand(output, spec, task), spec.alias));
  return outputs;
}

Launch prepare_launch(const JobSpec& spec, Task task, Attempt attempt, std::string_view node_name) {
  Launch launch{.task = task,
                .attempt = attempt,
                .inputs = inputs_of(spec, task),
                .outputs = outputs_of(spec, task),
                .timeout = spec.timeout,
                .checkpoints = spec.checkpoints};
  for (const Pattern& word : spec.words) launch.words.push_back(expand(word, spec, task));
  launch.environment = {"POTLUCK_JOB=" + to_string(spec.id), "POTLUCK_TASK=" + std::to_string(std::to_underlying(task)),
                        "POTLUCK_ATTEMPT=" + std::to_string(std::to_underlying(attempt)),
                        "POTLUCK_NODE=" + Bytes(node_name), "POTLUCK_CPUS=1"};
  for (const Variable& variable : spec.environment) {
    launch.environment.push_back(variable.name + "=" + expand(variable.value, spec, task));
  }
  return launch;
}

}  // namespace potluck
