// Reading a job's results from whichever node keeps them.
#pragma once

#include "node/cli/client.hpp"

namespace potluck::cli {

// Asks for results, and makes their stored contents readable: all, only stdout and stderr, or none.
enum class Contents : std::uint8_t { none, printed, all };
Progress read_progress(Client& client, const JobStatus& job, const request::Follow& request, Contents contents);

// In order of task. It allows for a change of lead.
std::vector<Result> ended_after(Client& client, const JobStatus& job, std::uint32_t task, std::uint32_t limit,
                                Contents contents);

// Throws BadInput unless the job has that task.
std::uint32_t parse_task(const std::string& text, const JobStatus& job);

}  // namespace potluck::cli
