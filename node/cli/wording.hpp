// How results and jobs are put into words.
#pragma once

#include <string>

#include "protocol/job.hpp"
#include "protocol/result.hpp"

namespace potluck::cli {

// "failed on n2: exit code 3", "was lost on n2: ..."
std::string failure_in_words(const Result& result);

// "attempt 1 on n2: the node was lost"
std::string setback_in_words(const Setback& setback);

// "task 7 ('a.txt')"
std::string task_in_words(const JobSpec& spec, Task task);

// "98 tasks succeeded, 2 failed"
std::string counts_in_words(const JobStatus& job);

// How to run what has not succeeded, with a warning if that may repeat an effect.
std::string retry_in_words(const JobStatus& job);

// "n1 40, n2 35, n3 25"
std::string tallies_in_words(const JobStatus& job);

// The line under a running job, at most `width` wide. `rate` is in tasks a second, or 0 if not known.
std::string progress_line(const JobStatus& job, double rate, std::size_t width);

}  // namespace potluck::cli
