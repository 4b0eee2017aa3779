// The commands of `potluck-testbed`. Each returns its exit status.
#pragma once

#include <string>
#include <vector>

namespace potluck::testbed {

// As typed. Each command checks what it uses.
struct Options {
  std::string command_line;
  std::string path;  // The scenario, the trace, or the directory of a pool.
  std::vector<std::string> policies;
  std::vector<std::string> set;
  std::vector<std::string> vary;
  std::string seed = "1";
  std::string seeds = "5";
  std::string threads;
  std::string events;
  std::string report;
  std::string out;
  bool real = false;
  bool json = false;
  bool story = false;

  std::string nodes;
  std::string slots = "1";
  std::string clusters = "0";
};

int up_command(const Options& options);
int down_command(const Options& options);
int run_command(const Options& options);
int compare_command(const Options& options);
int torture_command(const Options& options);
int inspect_command(const Options& options);

}  // namespace potluck::testbed
