#include "config/settings.hpp"

#include <algorithm>
#include <array>

#include "config/bad_input.hpp"
#include "protocol/limits.hpp"
#include "protocol/units.hpp"

namespace potluck::config {
namespace {

using Kind = Setting::Kind;

std::string parse_name(std::string_view text, std::string_view what) {
  if (text.size() > limits::name_bytes || printable(text) != text) {
    throw BadInput("{} must be at most {} bytes of printable text, not {}", what, limits::name_bytes, cited(text));
  }
  return std::string(text);
}

bool parse_flag(std::string_view text, std::string_view what) {
  if (const std::optional<bool> value = parse_switch(text)) return *value;
  throw BadInput("{} must be true or false, not {}", what, cited(text));
}

Address parse_address(std::string_view text, std::string_view what, bool needs_port) {
  const std::size_t colon = text.ends_with(']') ? std::string_view::npos : text.rfind(':');
  const bool has_port = colon != std::string_view::npos;
  const auto port = has_port ? parse_number(text.substr(colon + 1)) : 0;
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const auto fits = [bracketed](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view(bracketed ? ".:%" : ".-_").contains(static_cast<char>(letter));
  };
  if (host.empty() || host.size() > UINT8_MAX || !std::ranges::all_of(host, fits) || !port || *port > UINT16_MAX ||
      (needs_port && !has_port)) {
    throw BadInput("{} must be HOST:PORT, such as 192.0.2.1:7656 or [::1]:7656, not {}", what, cited(text));
  }
  return {std::string(host), static_cast<std::uint16_t>(*port)};
}

std::string parse_directory(const std::string& text) {
  if (!text.starts_with('/') || text == "/") {
    throw BadInput("expose must be the absolute path of a directory other than /, not {}", cited(text));
  }
  return text;
}

using Text = const std::string&;

constexpr std::array settings{
    Setting{"name", Kind::single, "NAME", "What other nodes call this one (default: the host's name)",
            [](Settings& s, Text text) { s.name = parse_name(text, "name"); }},
    Setting{"slots", Kind::single, "N", "Tasks to run at once; 0 runs nothing (default: one per core)",
            [](Settings& s, Text text) { s.slots = parse_count(text, "slots", 0, limits::slots); }},
    Setting{"listen", Kind::single, "HOST:PORT", "Where to accept links; port 0 picks one at each start",
            [](Settings& s, Text text) { s.listen = parse_address(text, "listen", true); }},
    Setting{"no-listen", Kind::flag, "", "Open no port, and only dial out",
            [](Settings& s, Text text) { s.no_listen = parse_flag(text, "no-listen"); }},
    Setting{"advertise", Kind::list, "HOST[:PORT]", "Where others reach this node, if not where it listens",
            [](Settings& s, Text text) { s.advertise.push_back(parse_address(text, "advertise", false)); }},
    Setting{"cluster", Kind::single, "NAME", "Nodes of one cluster count as near each other",
            [](Settings& s, Text text) { s.cluster = parse_name(text, "cluster"); }},
    Setting{"label", Kind::list, "KEY=VALUE", "Something that jobs can --require",
            [](Settings& s, Text text) { s.labels.push_back(parse_label(text)); }},
    Setting{"policy", Kind::single, "NAME[:KEY=V,...]", "How this node moves work (default: adaptive)",
            [](Settings& s, Text text) { s.policy = text; }},
    Setting{"expose", Kind::list, "DIR", "Tasks may read this directory, and its bin joins their PATH",
            [](Settings& s, Text text) { s.expose.push_back(parse_directory(text)); }},
    Setting{"keepers", Kind::single, "N", "How many nodes keep each job that is submitted here, 1 to 3 (default: 3)",
            [](Settings& s, Text text) { s.keepers = parse_count(text, "keepers", 1, limits::keepers); }},
    Setting{"allow-network", Kind::flag, "", "Run other people's --network jobs, which use this machine's network",
            [](Settings& s, Text text) { s.allow_network = parse_flag(text, "allow-network"); }},
    Setting{"allow-unconfined", Kind::flag, "", "Run other people's tasks even without the whole sandbox",
            [](Settings& s, Text text) { s.allow_unconfined = parse_flag(text, "allow-unconfined"); }},
    Setting{"exit-when-idle", Kind::single, "DURATION", "Stop after this long with nothing to do",
            [](Settings& s, Text text) { s.exit_when_idle = parse_period(text, "exit-when-idle"); }},
};

const Setting& setting_called(std::string_view key) {
  const auto* found = std::ranges::find(settings, key, &Setting::key);
  if (found != settings.end()) return *found;
  std::vector<std::string> keys;
  keys.reserve(settings.size());
  for (const Setting& setting : settings) keys.emplace_back(setting.key);
  throw BadInput("there is no setting {}; there are {}", cited(key), join(keys, ", "));
}

}  // namespace

std::span<const Setting> all_settings() { return settings; }

std::optional<bool> parse_switch(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (lower == "true" || lower == "yes" || lower == "on") return true;
  if (lower == "false" || lower == "no" || lower == "off") return false;
  return std::nullopt;
}

Label parse_label(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string_view::npos) throw BadInput("a label must be KEY=VALUE, not {}", cited(text));
  const std::string label = parse_name(text, "a label");
  if (label.contains(" =") || label.contains("= ") || label.find('=', label.find(',', equals)) != std::string::npos) {
    throw BadInput("write each label apart, as KEY=VALUE with no space around the =, not {}", cited(text));
  }
  return {label.substr(0, equals), label.substr(equals + 1)};
}

std::uint32_t parse_count(std::string_view text, std::string_view what, std::uint32_t least, std::uint32_t most) {
  const auto count = parse_number(text);
  if (!count || *count < least || *count > most) {
    throw BadInput("{} must be a whole number from {} to {}, not {}", what, least, most, cited(text));
  }
  return static_cast<std::uint32_t>(*count);
}

Duration parse_period(std::string_view text, std::string_view what) {
  const auto duration = parse_duration(text);
  if (!duration || *duration == 0s) {
    throw BadInput("{} must be a duration with its unit, such as 90s, 15m, 2h or 7d, not {}", what, cited(text));
  }
  return *duration;
}

Settings parse_settings(const SettingsText& text) {
  Settings parsed;
  for (const auto& [key, values] : text) {
    const Setting& setting = setting_called(key);
    if (setting.kind != Kind::list && values.size() > 1) throw BadInput("{} takes one value, not several", key);
    for (const std::string& value : values) setting.apply(parsed, value);
  }
  if (parsed.listen && parsed.no_listen) throw BadInput("listen and no-listen contradict each other; keep one");
  for (const Label& label : parsed.labels) {
    if (std::ranges::count(parsed.labels, label.key, &Label::key) > 1)
      throw BadInput("the label {} is set twice; keep one", cited(label.key));
  }
  if (parsed.labels.size() >= limits::labels) throw BadInput("a node can have {} labels", limits::labels - 1);
  if (parsed.advertise.size() > limits::addresses)
    throw BadInput("a node can advertise {} addresses", limits::addresses);
  return parsed;
}

SettingsText merged(SettingsText text, const SettingsText& changes) {
  if (changes.contains("listen")) text.erase("no-listen");
  if (changes.contains("no-listen")) text.erase("listen");
  for (const auto& [key, values] : changes) {
    std::erase(text[key] = values, "");
    if (text[key].empty()) text.erase(key);
  }
  return text;
}

}  // namespace potluck::config
