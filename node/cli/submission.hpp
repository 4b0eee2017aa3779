// From the command line to a job. Everything that can be wrong with it is found before anything changes.
#pragma once

#include <memory>

#include "config/command.hpp"
#include "node/cli/client.hpp"
#include "node/cli/options.hpp"
#include "node/cli/shipping.hpp"

namespace potluck::cli {

class Submission {
 public:
  enum class Kind : std::uint8_t {
    job,
    single,  // For `exec`: one task, no sources and no placeholders.
  };

  // Throws BadInput.
  Submission(const JobOptions& options, Kind kind, const host::Home& home);

  [[nodiscard]] const JobSpec& spec() const { return spec_; }

  // Returns once the job is durable. If the node restarts meanwhile, the job may get another id, and the
  // number of its copies may be unknown, which is given as 0.
  JobStatus send(Client& client);

 private:
  std::span<const std::string> read_sources(const JobOptions& options);
  void add_environment(const JobOptions& options, config::SourceCount sources);
  void check_files(const JobOptions& options, const config::Command& command, config::SourceCount sources,
                   const host::Home& home);
  void check_programs(std::span<const Pattern> programs);
  void check_program(const Bytes& word);
  void check_numbers(std::span<const Pattern> numbers) const;
  void check_size() const;
  bool pack(const Client& client);
  std::optional<JobStatus> offer(Client& client);

  JobSpec spec_;
  LocalFiles files_;
  std::unique_ptr<Shipping> shipping_;
  std::unordered_set<Bytes> checked_programs_;
  std::string extra_path_;
};

}  // namespace potluck::cli
