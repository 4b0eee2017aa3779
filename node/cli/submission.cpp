#include "node/cli/submission.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "config/bad_input.hpp"
#include "config/shell_line.hpp"
#include "config/sources.hpp"
#include "node/cli/terminal.hpp"
#include "node/host/sandbox.hpp"
#include "protocol/codec.hpp"
#include "protocol/launch.hpp"
#include "protocol/limits.hpp"
#include "protocol/units.hpp"

namespace potluck::cli {
namespace {

Bytes read_values(const std::string& name) {
  const host::Fd file = name == "-" ? host::Fd(dup(STDIN_FILENO)) : host::open_at(AT_FDCWD, name, O_RDONLY);
  Bytes bytes;
  try {
    host::read_pieces(file.get(), [&bytes](std::string_view piece) {
      bytes += piece;
      if (bytes.size() > limits::description_bytes) {
        throw BadInput("the values take over {} MiB; split the job, or use --array",
                       limits::description_bytes / limits::mib);
      }
    });
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), "cannot read values from " + cited(name));
  }
  return bytes;
}

bool stdin_has_values() {
  struct stat status{};
  return fstat(STDIN_FILENO, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISREG(status.st_mode));
}

// These describe the submitter's place, not the task's.
bool is_tied_to_this_machine(std::string_view name) {
  return name == "HOME" || name == "TMPDIR" || name == "PWD" || name == "OLDPWD" || name.starts_with("POTLUCK_");
}

std::string find_on_path(const Bytes& word, std::string_view path) {
  for (const std::string_view directory : split(path, ':')) {
    std::string candidate = sprint("{}/{}", directory.empty() ? "." : directory, word);
    if (std::error_code error;
        access(candidate.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(candidate, error)) {
      return candidate;
    }
  }
  return "";
}

std::vector<std::string> exposed_by(const host::Home& home) {
  return config::parse_settings(home.read_settings()).expose;
}

void read_failure_rules(const JobOptions& options, JobSpec& spec) {
  if (options.timeout) spec.timeout = config::parse_period(*options.timeout, "--timeout");
  if (options.retries) spec.retries = parse_count(*options.retries, "--retries", 0, limits::retries);
  if (options.max_fails) spec.max_fails = parse_count(*options.max_fails, "--max-fails", 1, limits::tasks);
  spec.checkpoints = options.checkpoints;
  spec.network = options.network;
  spec.rerunnable = options.rerunnable;
  if (spec.checkpoints && spec.has_effects()) {
    throw BadInput(
        "a task that goes on from a checkpoint repeats what it did since; with --network, say that this is harmless by "
        "adding --rerunnable");
  }
}

}  // namespace

Submission::Submission(const JobOptions& options, Kind kind, const host::Home& home) : files_(exposed_by(home)) {
  spec_.id = job_id_from_entropy(sodium::random_number());
  spec_.live = kind == Kind::single;
  for (const std::string& label : options.required) spec_.required.push_back(config::parse_label(label));
  read_failure_rules(options, spec_);
  try {
    const std::span<const std::string> words = kind == Kind::job ? read_sources(options) : options.words;
    const config::SourceCount sources = kind == Kind::job ? config::SourceCount(spec_.sources.size()) : std::nullopt;
    const config::Command command = config::parse_command(words, sources);
    spec_.name = (options.name.empty() ? join(words, " ") : options.name).substr(0, 2 * limits::name_bytes);
    if (spec_.name.empty()) spec_.name = "a command for each value";
    spec_.words = command.words;
    spec_.environment = command.variables;
    add_environment(options, sources);
    if (task_count(spec_) > limits::tasks)
      throw BadInput("the sources cross to over {} tasks; split the job", limits::tasks);
    if (task_count(spec_) == 0)
      say("there are no values, so there is nothing to run (for one task without any, add --repeat 1)");
    check_numbers(command.mentions.numbers);
    check_files(options, command, sources, home);
    check_size();
  } catch (const std::system_error& error) {
    throw BadInput("{}", error.what());
  }
}

// Returns the command's words.
std::span<const std::string> Submission::read_sources(const JobOptions& options) {
  const auto first_source = std::ranges::find_if(options.words, config::is_source_marker);
  if (options.repeat) spec_.repeat = parse_count(*options.repeat, "--repeat", 1, limits::tasks);
  for (const std::string& array : options.arrays) spec_.sources.push_back(config::parse_array(array));
  config::append_sources(spec_.sources, {first_source, options.words.end()}, options.nul_separated, read_values);
  if (spec_.sources.empty() && !options.repeat && stdin_has_values()) {
    spec_.sources.push_back(config::parse_value_list(read_values("-"), options.nul_separated, "stdin"));
  }
  return {options.words.begin(), first_source};
}

void Submission::add_environment(const JobOptions& options, config::SourceCount sources) {
  const auto set = [this](const Bytes& name, Pattern value) {
    std::erase_if(spec_.environment, [&name](const Variable& each) { return each.name == name; });
    spec_.environment.push_back({name, std::move(value)});
  };
  for (char** entry = environ; options.whole_environment && *entry != nullptr; ++entry) {
    const Bytes assignment = *entry;
    const Bytes name = assignment.substr(0, assignment.find('='));
    if (name.size() < assignment.size() && !is_tied_to_this_machine(name))
      set(name, Pattern::literal(assignment.substr(name.size() + 1)));
  }
  for (const std::string& entry : options.environment) {
    const Bytes name = entry.substr(0, entry.find('='));
    const char* current = secure_getenv(name.c_str());
    if (name.empty() || name.starts_with("POTLUCK_")) {
      throw BadInput("--env {}: give a name, and not one that starts with POTLUCK_", cited(entry));
    }
    if (name == entry && current == nullptr)
      throw BadInput("--env {}: it is not set; export it, or write NAME=VALUE", cited(name));
    set(name,
        name == entry ? Pattern::literal(current) : config::parse_pattern(entry.substr(name.size() + 1), sources));
  }
}

void Submission::check_files(const JobOptions& options, const config::Command& command, config::SourceCount sources,
                             const host::Home& home) {
  for (const std::string& output : options.outputs) {
    std::ranges::move(config::parse_word(output, sources), std::back_inserter(spec_.outputs));
  }
  shipping_ = std::make_unique<Shipping>(spec_, files_, home.path());
  for (const std::string& file : options.files) {
    for (const Pattern& pattern : config::parse_word(file, sources)) shipping_->add_declared(pattern);
  }
  check_programs(command.mentions.programs);
  shipping_->add_mentioned(command.mentions);
  if (command.values_are_lines) {
    const std::uint32_t tasks = task_count(spec_);
    if (tasks > limits::tasks_checked_one_by_one)
      throw BadInput("a job can have {} commands; split it", limits::tasks_checked_one_by_one);
    for (Task task{1}; task <= Task{tasks}; task = successor(task)) {
      const config::ShellLine line = config::read_shell_line(expand(spec_.words.back(), spec_, task), std::nullopt);
      check_programs(line.mentions.programs);
      shipping_->add_mentioned_by_next_task(line.mentions);
    }
  }
  spec_.alias = files_.alias();
  if (!extra_path_.empty() &&
      std::ranges::find(spec_.environment, "PATH", &Variable::name) == spec_.environment.end()) {
    spec_.environment.push_back({"PATH", Pattern::literal(extra_path_ + std::string(host::system_path))});
  }
}

void Submission::check_programs(std::span<const Pattern> programs) {
  for (const Pattern& program : programs)
    for_each_name(program, spec_, [this](const Bytes& word) { check_program(word); });
}

// The user means the program that their own shell would run, and must not silently get another.
void Submission::check_program(const Bytes& word) {
  if (word.contains('/') || !checked_programs_.insert(word).second) return;
  const char* path = secure_getenv("PATH");
  const std::string found = find_on_path(word, path == nullptr ? "" : path);
  const std::string systems = find_on_path(word, host::system_path);
  const bool is_here = find_on_path(word, ".") == "./" + word;
  if (found.starts_with('.') || (found.empty() && systems.empty() && is_here)) {
    throw BadInput("{} is in the current directory; call it {}, and it will be shipped", cited(word),
                   cited("./" + word));
  }
  if (std::error_code error; found.empty() || std::filesystem::equivalent(found, systems, error)) return;
  const std::filesystem::path directory = std::filesystem::path(found).parent_path();
  if (files_.is_visible(found)) {
    extra_path_ += directory.native() + ":";
    return;
  }
  const std::string tree =
      directory.filename() == "bin" || directory.filename() == "shims" ? directory.parent_path() : directory;
  throw BadInput(
      "your shell finds {} at {}, where tasks cannot see it. Start each node with --expose {}; or ship it with "
      "--file {} and call it {}{}",
      cited(word), cited(found), cited(tree), cited(found), cited("./" + word),
      systems.empty() ? "" : "; or name the system's, " + cited(systems));
}

void Submission::check_numbers(std::span<const Pattern> numbers) const {
  for (const Pattern& number : numbers) {
    const Piece& piece = number.pieces.front();
    if (!piece.uses_value()) continue;
    if (const auto& range = spec_.sources[piece.source].numbers; range && range->width <= 1) continue;
    for_each_name(number, spec_, [](const Bytes& value) {
      const std::string_view digits = std::string_view(value).substr(value.starts_with('-') ? 1 : 0);
      if (!parse_number(digits) || (digits.size() > 1 && digits.starts_with('0'))) {
        throw BadInput(
            "the value {} would go into shell arithmetic, which takes only whole numbers and reads a leading 0 "
            "as octal; use `expr` instead",
            cited(value));
      }
    });
  }
}

void Submission::check_size() const {
  if (encode(spec_).size() <= limits::description_bytes) return;
  throw BadInput("the job's values and file names take over {} MiB; split the job",
                 limits::description_bytes / limits::mib);
}

// False if the node has stopped meanwhile: when it starts, it clears away the folders of jobs that it does not know.
bool Submission::pack(const Client& client) {
  try {
    shipping_->pack(client.folder(spec_.id));
    if (!spec_.shipments.empty()) check_size();
    if (client.is_connected()) return true;
  } catch (const std::system_error&) {
    client.folder(spec_.id).discard();
    if (client.is_connected()) throw;
  } catch (...) {
    client.folder(spec_.id).discard();
    throw;
  }
  client.folder(spec_.id).discard();
  return false;
}

// Nothing if the node stopped without having stored the job, and it does no harm to submit it again.
std::optional<JobStatus> Submission::offer(Client& client) {
  try {
    return client.ask<JobStatus>(request::Submit{spec_});
  } catch (const NodeGone&) {
    say(sprint("job {} was submitted, but not acknowledged", to_string(spec_.id)));
  }
  client.reconnect();
  const request::FindJobs search{{spec_.id, spec_.id}, request::Scope::nearest};
  Survey found = client.across_restarts([&] { return client.ask<Survey>(search); });
  if (!found.jobs.empty()) return std::move(found.jobs.front());
  if (!spec_.has_effects()) return std::nullopt;
  throw std::runtime_error(
      sprint("the node has no record of job {0}, but one that is out of reach may. Its tasks use the network, so "
             "before you submit it again, see that `potluck status {0}` does not find it",
             to_string(spec_.id)));
}

JobStatus Submission::send(Client& client) {
  constexpr int most_tries = 5;
  for (int tries = 0; tries < most_tries; ++tries) {
    if (!pack(client)) {
      client.reconnect();
    } else if (std::optional<JobStatus> job = offer(client)) {
      return std::move(*job);
    } else {
      // Another keeper may yet turn up with the first, and two ledgers must not begin under one id.
      spec_.id = job_id_from_entropy(sodium::random_number());
      say("the node has no record of it, so it is submitted again as " + to_string(spec_.id));
    }
  }
  throw std::runtime_error(sprint("the node stopped {} times while the job was being submitted", most_tries));
}

}  // namespace potluck::cli
