// Turns a job and a task number into what a slot has to run.
#pragma once

#include <functional>
#include <vector>

#include "protocol/job.hpp"

namespace potluck {

struct Launch {
  Task task{};
  Attempt attempt{};
  std::vector<Bytes> words;
  std::vector<Bytes> environment;  // NAME=VALUE
  std::vector<File> inputs;        // In order of path.
  std::vector<Bytes> outputs;
  Duration timeout{};                 // None if zero. Time before the checkpoint counts.
  bool checkpoints = false;           // It may save its state and exit with `checkpoint_exit_code`.
  std::optional<Content> checkpoint;  // To go on from.
};

inline constexpr std::int32_t checkpoint_exit_code = 85;

Bytes expand(const Pattern& pattern, const JobSpec& spec, Task task);

// Visits one task for each way in which the sources can fill `pattern`.
void for_each_filling(const Pattern& pattern, const JobSpec& spec, const std::function<void(Task)>& visit);
std::uint32_t filling_count(const Pattern& pattern, const JobSpec& spec);

std::vector<Bytes> values_of(const JobSpec& spec, Task task);
std::vector<File> inputs_of(const JobSpec& spec, Task task);

// Where a name that a task uses lies, relative to the task's directory. Not always a plain path.
Bytes place_of(std::string_view name, std::string_view alias);
std::vector<Bytes> outputs_of(const JobSpec& spec, Task task);

Launch prepare_launch(const JobSpec& spec, Task task, Attempt attempt, std::string_view node_name);

}  // namespace potluck
