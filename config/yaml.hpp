#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <vector>

namespace potluck::config {

// The documents of a file. An error cites `file_name` and the line.
std::vector<YAML::Node> load_yaml(std::string yaml, const std::string& file_name);

}  // namespace potluck::config
