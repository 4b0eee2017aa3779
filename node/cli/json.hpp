// The JSON that commands print, a line each. docs/jobs.md lists the fields.
#pragma once

#include <span>
#include <string>

#include "node/host/folder.hpp"
#include "protocol/control.hpp"

namespace potluck::cli {

std::string to_json(const NodeStatus& node);
std::string to_json(std::span<const NodeStatus> nodes);
std::string to_json(const JobStatus& job);
std::string to_json(std::span<const JobStatus> jobs);
std::string to_json(const Explanation& explanation, std::span<const std::string> reasons);

// Its stored output must be in the folder.
std::string to_json(const Result& result, const JobSpec& spec, const host::Folder& folder);

}  // namespace potluck::cli
