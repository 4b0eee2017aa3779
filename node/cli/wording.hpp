// How results and jobs are put into words.
#pragma once

#include <string>

#include "protocol/job.hpp"
#include "protocol/result.hpp"

namespace potluck::cli {

// "exit code 3", "killed by SIGSEGV", or the problem. Empty for a success.
std::string cause_of_failure(const Result& result);

// "task 7 ('a.txt')"
std::string task_in_words(const JobSpec& spec, Task task);

// "98 tasks succeeded, 2 failed"
std::string counts_in_words(const JobStatus& job);

// "n1 40, n2 35, n3 25"
std::string tallies_in_words(const JobStatus& job);

// The line under a running job, at most `width` wide. `rate` is in tasks a second, or 0 if not known.
std::string progress_line(const JobStatus& job, double rate, std::size_t width);

}  // namespace potluck::cli
