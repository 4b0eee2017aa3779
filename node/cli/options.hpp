// What the command line said.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "config/settings.hpp"

namespace potluck::cli {

// Exit statuses.
inline constexpr int success = 0;
inline constexpr int failure = 1;  // Tasks failed, or the pool refused.
inline constexpr int bad_usage = 2;
inline constexpr int exec_failure = 125;

struct JobOptions {
  std::vector<std::string> words;  // The command and its sources.
  std::string name;
  std::vector<std::string> arrays;
  std::optional<std::string> repeat;
  bool nul_separated = false;
  std::vector<std::string> files;
  std::vector<std::string> outputs;
  std::vector<std::string> environment;
  bool whole_environment = false;
  std::vector<std::string> required;
  std::optional<std::string> timeout;
  std::optional<std::string> retries;
  std::optional<std::string> max_fails;
  bool checkpoints = false;
  bool network = false;
  bool rerunnable = false;
  std::optional<std::string> line;  // exec -c
  bool detach = false;
};

struct Options {
  int (*command)(const Options&) = nullptr;
  std::string home;
  bool json = false;

  config::SettingsText settings;
  bool foreground = false;
  bool at_once = false;
  std::string role = "member";
  std::string uses = "1";
  std::string expires = "24h";
  std::vector<std::string> ticket;  // In pieces, if a mail program broke it.

  JobOptions job;
  std::vector<std::string> jobs;
  std::string task;
  bool keep_order = false;
  bool quiet = false;
  std::string into = ".";
};

// Nothing if help or the version was asked for, and has been printed. Throws BadInput.
std::optional<Options> parse_options(std::span<const std::string> arguments);

// A whole number from `least` to `most`. `what` names the option in an error.
using config::parse_count;

}  // namespace potluck::cli
