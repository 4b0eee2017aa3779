#include "config/yaml.hpp"

#include <algorithm>

#include "config/bad_input.hpp"

namespace potluck::config {

std::vector<YAML::Node> load_yaml(std::string yaml, const std::string& file_name) {
  if (!yaml.contains('\n')) std::ranges::replace(yaml, '\r', '\n');  // yaml-cpp would see one line.
  try {
    return YAML::LoadAll(yaml);
  } catch (const YAML::Exception& error) {
    throw BadInput("{}:{}: not valid YAML: {}{}", file_name, error.mark.line + 1, printable(error.msg),
                   yaml.contains("\n\t") ? "; indent with spaces, not tabs" : "");
  }
}

}  // namespace potluck::config
