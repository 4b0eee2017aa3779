// A node's settings. Flags and config.yaml use the same keys and go through the same checks.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "protocol/limits.hpp"
#include "protocol/member.hpp"

namespace potluck::config {

struct Settings {
  std::string name;                    // Empty: the host's name.
  std::optional<std::uint32_t> slots;  // None: one per core.
  std::optional<Address> listen;       // None: no port until the first `invite` or `join`.
  bool no_listen = false;
  std::vector<Address> advertise;  // Port 0 stands for the one that is listened on.
  std::string cluster;
  std::vector<Label> labels;
  std::string policy = "adaptive";
  std::vector<std::string> expose;
  std::uint32_t keepers = limits::keepers;
  bool allow_network = false;
  bool allow_unconfined = false;
  std::optional<Duration> exit_when_idle;
};

// Settings as they were written, by key.
using SettingsText = std::map<std::string, std::vector<std::string>>;

struct Setting {
  enum class Kind : std::uint8_t { flag, single, list };
  std::string_view key;
  Kind kind;
  std::string_view value_name;
  std::string_view help;
  void (*apply)(Settings&, const std::string&);
};

std::span<const Setting> all_settings();

Settings parse_settings(const SettingsText& text);

// `changes` replace what was there key by key; an empty value restores the default.
SettingsText merged(SettingsText text, const SettingsText& changes);

// Errors cite `file_name` and the line.
SettingsText settings_from_yaml(std::string yaml, const std::string& file_name);
std::string settings_to_yaml(const SettingsText& text);

std::optional<bool> parse_switch(std::string_view text);
Label parse_label(std::string_view text);

// `what` names the option in an error.
std::uint32_t parse_count(std::string_view text, std::string_view what, std::uint32_t least, std::uint32_t most);
Duration parse_period(std::string_view text, std::string_view what);  // Above zero.

}  // namespace potluck::config
