// Each returns its exit status, or throws.
#pragma once

#include "node/cli/options.hpp"

namespace potluck::cli {

// pool_commands.cpp
int up(const Options& options);
int down(const Options& options);
int invite(const Options& options);
int join_pool(const Options& options);
int nodes(const Options& options);

// run_commands.cpp
int run(const Options& options);
int submit(const Options& options);
int wait(const Options& options);
int exec(const Options& options);

// job_commands.cpp
int jobs(const Options& options);
int status(const Options& options);
int results(const Options& options);
int logs(const Options& options);

// control_commands.cpp
int cancel(const Options& options);
int retry(const Options& options);
int remove_jobs(const Options& options);

// why.cpp
int why(const Options& options);

}  // namespace potluck::cli
