#include "testbed/scenario/field.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "config/yaml.hpp"
#include "protocol/units.hpp"

namespace potluck::testbed {

struct Field::Source {
  struct Change {
    YAML::Node value;
    bool read = false;
  };

  std::string file_name;
  std::map<std::string, Change> changes;
};

namespace {

bool lacks_value(const YAML::Node& node) { return !node.IsDefined() || node.IsNull(); }

// `workload[0].bag` means `workload.0.bag`, and so does `workload.bag` if only that item has a bag.
std::string full_path(const YAML::Node& root, std::string path) {
  std::erase(path, ']');
  std::ranges::replace(path, '[', '.');
  std::vector<std::string> steps;
  YAML::Node node = root;
  for (const std::string_view part : split(path, '.')) {
    const std::string step(part);
    std::optional<std::uint64_t> index = node.IsSequence() ? parse_number(step) : std::nullopt;
    const auto has_step = [&step](const YAML::Node& item) { return item.IsMap() && item[step]; };
    const bool implied = node.IsSequence() && !index && std::count_if(node.begin(), node.end(), has_step) == 1;
    if (implied) index = std::distance(node.begin(), std::find_if(node.begin(), node.end(), has_step));
    if (index) {
      steps.push_back(std::to_string(*index));
      node.reset(*index < node.size() ? node[*index] : YAML::Node());
      if (!implied) continue;
    }
    steps.push_back(step);
    node.reset(has_step(node) ? node[step] : YAML::Node());
  }
  return join(steps, ".");
}

}  // namespace

Field Field::root(std::string yaml, const std::string& file_name, const Changes& changes) {
  std::vector<YAML::Node> documents = config::load_yaml(std::move(yaml), file_name);
  std::erase_if(documents, lacks_value);
  Field field;
  field.source_ = std::make_shared<Source>(Source{file_name});
  if (documents.size() > 1) {
    field.line_ = documents[1].Mark().line;
    field.fail("a second document starts here; keep one scenario in a file");
  }
  field.node_ = std::make_shared<const YAML::Node>(documents.empty() ? YAML::Node() : documents.front());
  if (!field.node_->IsMap()) field.fail("this is not a scenario; one has the keys `nodes` and `workload`");
  for (const auto& [path, value] : changes) {
    const std::vector<YAML::Node> values = config::load_yaml(value, sprint("the value for {}", printable(path)));
    const std::string key = full_path(*field.node_, path);
    field.source_->changes.erase(key);
    field.source_->changes.emplace(key, Source::Change{values.empty() ? YAML::Node() : values.front()});
  }
  return field;
}

void Field::check_changes_were_read() const {
  for (const auto& [path, change] : source_->changes) {
    if (!change.read) {
      throw BadInput("{} has no place {}; a key is a dotted path, such as nodes.GROUP.count or workload.0.bag.tasks",
                     source_->file_name, cited(path));
    }
  }
}

bool Field::is_map() const { return node_->IsMap(); }
bool Field::is_list() const { return node_->IsSequence(); }

std::string Field::where() const {
  return is_changed() ? "on the command line" : sprint("{}:{}", source_->file_name, line_ + 1);
}
std::string Field::path_to(const std::string& step) const { return path_.empty() ? step : path_ + "." + step; }

Field Field::child(const std::string& step, const YAML::Node& node, int line) const {
  Field field = *this;
  field.path_ = path_to(step);
  field.line_ = line;
  const auto change = source_->changes.find(field.path_);
  const bool changed = change != source_->changes.end();
  if (changed) {
    change->second.read = true;
    field.change_ = field.path_;
  }
  field.node_ = std::make_shared<const YAML::Node>(changed ? change->second.value : node);
  return field;
}

std::string Field::text() const {
  if (!node_->IsScalar()) fail("expected a single value here");
  return node_->Scalar();
}

std::vector<Field> Field::items() const {
  if (!is_list()) return {*this};
  std::vector<Field> items;
  for (const auto& item : *node_) {
    items.push_back(child(std::to_string(items.size()), item, item.IsNull() ? line_ : item.Mark().line));
  }
  return items;
}

std::vector<std::string> Field::keys_in_file() const {
  if (!is_map()) fail("expected `key: value` pairs here{}", node_->IsScalar() ? ", not " + cited(text()) : "");
  std::vector<std::string> keys;
  for (const auto& entry : *node_) {
    const std::string& key = entry.first.Scalar();
    if (std::ranges::find(keys, key) != keys.end()) {
      child(key, entry.second, entry.first.Mark().line).fail("this is set twice; keep one");
    }
    keys.push_back(key);
  }
  return keys;
}

std::vector<std::string> Field::keys() const {
  std::vector<std::string> keys = keys_in_file();
  const std::string prefix = path_to("");
  for (const auto& [path, change] : source_->changes) {
    if (!path.starts_with(prefix)) continue;
    const std::string key = path.substr(prefix.size(), path.find('.', prefix.size()) - prefix.size());
    if (std::ranges::find(keys, key) == keys.end()) keys.push_back(key);
  }
  std::erase_if(keys, [this](const std::string& key) { return !find(key); });
  return keys;
}

// A change to null takes the key away. In the file, a key with no value is a mistake.
std::optional<Field> Field::find(const std::string& key) const {
  if (!is_map()) std::ignore = keys_in_file();
  std::optional<Field> found;
  for (const auto& entry : *node_) {
    if (entry.first.Scalar() == key) found = child(key, entry.second, entry.first.Mark().line);
  }
  const auto beneath = source_->changes.lower_bound(path_to(key) + ".");
  const bool leads_to_change = beneath != source_->changes.end() && beneath->first.starts_with(path_to(key) + ".");
  if (!found && (leads_to_change || source_->changes.contains(path_to(key)))) {
    found = child(key, YAML::Node(YAML::NodeType::Map), line_);
    found->change_ = found->path_;
  }
  return found && found->is_changed() && lacks_value(*found->node_) ? std::nullopt : found;
}

Field Field::operator[](const std::string& key) const {
  std::optional<Field> found = find(key);
  if (!found) fail("`{}` is missing", key);
  return std::move(*found);
}

void Field::allow(const std::vector<std::string>& known) const {
  for (const std::string& key : keys()) {
    if (std::ranges::find(known, key) != known.end()) continue;
    if (key.contains(':')) (*this)[key].fail("there is no such key; put a space after the colon");
    (*this)[key].fail("there is no such key; there are {}", join(known, ", "));
  }
}

std::string Field::which_of(const std::vector<std::string>& choices) const {
  std::vector<std::string> present = choices;
  std::erase_if(present, [this](const std::string& key) { return !find(key); });
  if (present.empty()) fail("expected one of {}", join(choices, ", "));
  if (present.size() > 1) fail("`{}` and `{}` do not go together; keep one", present[0], present[1]);
  return present.front();
}

}  // namespace potluck::testbed
