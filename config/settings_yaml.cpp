#include <algorithm>

#include "config/bad_input.hpp"
#include "config/settings.hpp"
#include "config/yaml.hpp"

namespace potluck::config {
namespace {

// Values stay as they were typed: YAML would turn `010` into 8 and `no` into false.
std::vector<std::string> values_of(const std::string& key, const YAML::Node& node) {
  if (node.IsNull()) return {};
  if (node.IsScalar()) return {node.Scalar()};
  std::vector<std::string> values;
  for (const auto& item : node) {
    if (node.IsMap() && key == "label" && item.first.IsScalar() && item.second.IsScalar()) {
      values.push_back(item.first.Scalar() + "=" + item.second.Scalar());
    } else if (node.IsSequence() && item.IsScalar()) {
      values.push_back(item.Scalar());
    } else {
      throw BadInput("{} must be a value, or a list of values", cited(key));
    }
  }
  return values;
}

void add_entry(SettingsText& text, const YAML::Node& key_node, const YAML::Node& value) {
  std::string key = key_node.Scalar();
  std::ranges::replace(key, '_', '-');
  if (text.contains(key)) throw BadInput("{} is set twice; keep one", cited(key));
  text[key] = values_of(key, value);
  for (const std::string& each : text[key]) {
    if (each.ends_with('\n') || each.ends_with(' '))
      throw BadInput("{} ends in white space; is a quote left open?", key);
  }
  std::erase(text[key], "");
  parse_settings(text);
}

}  // namespace

SettingsText settings_from_yaml(std::string yaml, const std::string& file_name) {
  const std::vector<YAML::Node> documents = load_yaml(std::move(yaml), file_name);
  SettingsText text;
  int line = 0;
  try {
    for (const YAML::Node& document : documents) {
      line = std::max(document.Mark().line, 0);
      if (!document.IsMap() && !document.IsNull()) throw BadInput("expected lines of the form `key: value`");
      for (const auto& entry : document) {
        line = entry.first.Mark().line;
        add_entry(text, entry.first, entry.second);
      }
    }
  } catch (const BadInput& error) {
    throw BadInput("{}:{}: {}", file_name, line + 1, error.what());
  }
  return merged({}, text);
}

std::string settings_to_yaml(const SettingsText& text) {
  YAML::Emitter yaml;
  yaml << YAML::Comment("Options of `potluck up`, remembered. After editing, run `potluck down` and `potluck up`.");
  if (text.empty()) return std::string(yaml.c_str()) + "\n";
  yaml << YAML::BeginMap;
  for (const auto& [key, values] : text) {
    yaml << YAML::Key << key << YAML::Value;
    if (values.size() == 1) {
      yaml << values.front();
    } else {
      yaml << values;
    }
  }
  yaml << YAML::EndMap;
  return std::string(yaml.c_str()) + "\n";
}

}  // namespace potluck::config
