// Includes point one way, and pure code stays pure.

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "node/host/posix.hpp"
#include "protocol/files.hpp"
#include "protocol/text.hpp"
#include "tests/support/check.hpp"

namespace potluck::test {
namespace {

namespace fs = std::filesystem;

struct Layer {
  std::string folder;
  bool pure;
  std::set<std::string> may_include;
};

// Inner folders come before the ones that hold them.
const std::vector<Layer> layers{
    {"protocol", true, {}},
    {"config", false, {"protocol"}},
    {"overlay", true, {"protocol"}},
    {"balancing", true, {"protocol"}},
    {"node/core", true, {"protocol", "overlay", "balancing"}},
    {"node/host", false, {"protocol", "config", "overlay", "balancing", "node/core"}},
    {"node/cli", false, {"protocol", "config", "overlay", "node/host"}},
    {"testbed/model", true, {"protocol"}},
    {"testbed/sim", true, {"protocol", "overlay", "balancing", "node/core", "testbed/model"}},
    {"testbed/torture", true, {"protocol", "testbed/model", "testbed/sim"}},
    {"testbed/traces", false, {"protocol", "config", "testbed/model"}},
    {"testbed/scenario", false, {"protocol", "config", "balancing", "testbed/model", "testbed/traces"}},
    {"testbed/real", false, {"protocol", "config", "overlay", "node/host", "node/cli", "testbed/model"}},
    {"testbed/report", true, {"protocol", "testbed/model", "testbed/traces"}},
    {"testbed/pages", true, {"protocol", "testbed/model", "testbed/report"}},
    {"testbed",
     false,
     {"protocol", "config", "overlay", "node/host", "node/cli", "testbed/sim", "testbed/scenario", "testbed/real",
      "testbed/report", "testbed/pages", "testbed/torture"}},
};

const std::vector<std::string> impurities{"<boost/asio", "<sqlite3", "<thread",     "<fstream",    "<iostream",
                                          "<filesystem", "<unistd",  "<fcntl",      "<sys/",       "<random",
                                          "<cstdio",     "<ctime",   "<unordered_", "_clock::now", "getenv"};

const Layer* layer_of(std::string_view path) {
  const auto found = std::ranges::find_if(layers, [path](const Layer& layer) { return is_within(path, layer.folder); });
  return found == layers.end() ? nullptr : &*found;
}

std::vector<std::string> faults_in(const std::string& path, const std::string& text) {
  const Layer& layer = *layer_of(path);
  std::vector<std::string> faults;
  constexpr std::string_view directive = "#include \"";
  for (const std::string_view line : split(text, '\n')) {
    const Layer* included = line.starts_with(directive) ? layer_of(line.substr(directive.size())) : &layer;
    const bool points_up = included != &layer && (included == nullptr || !layer.may_include.contains(included->folder));
    const bool impure =
        layer.pure && std::ranges::any_of(impurities, [line](const std::string& each) { return line.contains(each); });
    // libsodium has a generator of its own, so the rest of pure code must go through Crypto.
    const bool random = layer.pure && line.contains("sodium::random_");
    if (points_up || impure || random) faults.push_back(sprint("{}: {}", path, line));
  }
  return faults;
}

TEST_CASE("every source keeps to its layer") {
  std::size_t files = 0;
  for (const char* top : {"protocol", "config", "overlay", "balancing", "node", "testbed"}) {
    for (const auto& entry : fs::recursive_directory_iterator(fs::path(POTLUCK_SOURCE_DIR) / top)) {
      if (entry.path().extension() != ".cpp" && entry.path().extension() != ".hpp") continue;
      const std::string path = entry.path().lexically_relative(POTLUCK_SOURCE_DIR);
      REQUIRE_MESSAGE(layer_of(path) != nullptr, path);
      for (const std::string& fault : faults_in(path, host::read_file(entry.path()).value())) FAIL_CHECK(fault);
      ++files;
    }
  }
  CHECK(files > 100);
}

TEST_CASE("the check notices a wrong include and a clock") {
  CHECK(faults_in("overlay/a.cpp", "#include \"node/core/node.hpp\"").size() == 1);
  CHECK(faults_in("node/core/a.cpp", "auto time = std::chrono::steady_clock::now();").size() == 1);
  CHECK(faults_in("node/host/a.cpp", "auto time = std::chrono::steady_clock::now();").empty());
}

}  // namespace
}  // namespace potluck::test
