// A place in a scenario file, with the command line's changes laid over it. It knows where it is, so every
// error can say so.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/bad_input.hpp"

namespace YAML {  // NOLINT(readability-identifier-naming)
class Node;
}

namespace potluck::testbed {

// A dotted path, and the YAML that replaces what is there.
using Changes = std::vector<std::pair<std::string, std::string>>;

class Field {
 public:
  static Field root(std::string yaml, const std::string& file_name, const Changes& changes);

  // Throws if a change names a place that nothing has read.
  void check_changes_were_read() const;

  [[nodiscard]] bool is_map() const;
  [[nodiscard]] bool is_list() const;
  [[nodiscard]] std::string where() const;  // FILE:LINE, or the option.
  [[nodiscard]] bool is_changed() const { return !change_.empty(); }

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::vector<Field> items() const;  // Anything but a list is its own only item.

  // In order. Those that only the command line names come last.
  [[nodiscard]] std::vector<std::string> keys() const;
  [[nodiscard]] std::vector<std::string> keys_in_file() const;

  // Throws unless this is a map with no other keys.
  void allow(const std::vector<std::string>& known) const;

  // The one among `choices` that this map has. Throws unless there is exactly one.
  [[nodiscard]] std::string which_of(const std::vector<std::string>& choices) const;
  [[nodiscard]] std::optional<Field> find(const std::string& key) const;
  [[nodiscard]] Field operator[](const std::string& key) const;

  template <class... Arguments>
  [[noreturn]] void fail(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) const {
    throw BadInput("{}: {}{}", where(), path_.empty() ? "" : printable(path_) + ": ", sprint(format, arguments...));
  }

 private:
  struct Source;

  [[nodiscard]] Field child(const std::string& step, const YAML::Node& node, int line) const;
  [[nodiscard]] std::string path_to(const std::string& step) const;

  std::shared_ptr<Source> source_;
  std::shared_ptr<const YAML::Node> node_;
  std::string path_;
  int line_ = 0;
  std::string change_;  // The path of the change that this lies in, if any.
};

}  // namespace potluck::testbed
