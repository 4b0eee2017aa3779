#include "tests/bench/pool.hpp"

#include <fcntl.h>

#include <filesystem>
#include <iostream>

#include "node/host/log.hpp"
#include "protocol/text.hpp"

namespace potluck::bench {
namespace {

std::string make_directory() {
  std::string path = std::filesystem::temp_directory_path() / "potluck-bench-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) host::fail("make", path);
  return path;
}

}  // namespace

Words Work::job() const {
  Words words{"run", "--repeat", std::to_string(tasks)};
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

std::string Work::in_words() const {
  return sprint("{} x `{}` on {} of {}", tasks, join(command, " "), counted(nodes, "node"), counted(slots, "slot"));
}

Pool::Pool(std::uint32_t nodes, std::uint32_t slots, Words options) : LocalPool(make_directory()), nodes_(nodes) {
  options.insert(options.end(), {"--exit-when-idle", "10m"});
  up({.nodes = nodes, .slots = slots, .node_options = std::move(options)});
}

Pool::~Pool() {
  try {
    std::ignore = down();
    host::remove_tree(AT_FDCWD, directory());
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
  }
}

std::string Pool::directory() const { return std::filesystem::path(home(1)).parent_path(); }

testbed::Invocation Pool::at_first(const Words& words) const {
  return {.words = command(1, words), .directory = directory(), .environment = {"PATH=/usr/bin:/bin"}};
}

std::vector<std::string> Pool::log_lines() const {
  std::vector<std::string> lines;
  for (std::uint32_t node = 1; node <= nodes_; ++node) {
    const std::string log = log_of(node);
    for (const std::string_view line : split(log, '\n')) lines.emplace_back(host::Log::without_time(line));
  }
  return lines;
}

}  // namespace potluck::bench
