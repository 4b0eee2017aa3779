// A scratch directory to work in, with real nodes on loopback. They are stopped, and it is removed, at the end.
#pragma once

#include <functional>
#include <map>

#include "testbed/real/local_pool.hpp"
#include "testbed/real/process.hpp"
#include "tests/support/check.hpp"

namespace potluck::test {

using testbed::Outcome;
using Words = std::vector<std::string>;

Words operator+(Words words, const Words& more);

// A JSON object's fields: strings as they are, anything else as JSON.
using Fields = std::map<std::string, std::string>;

// The objects in lines of JSON, each line an object or an array of them. Throws on anything else.
std::vector<Fields> parse_json(const std::string& text);

enum class Ports : std::uint8_t {
  changing,  // At each start.
  steady,    // As a user's are, so nodes find each other however soon they are killed.
};

class Site {
 public:
  explicit Site(std::uint32_t nodes = 0, std::uint32_t slots = 2, Ports ports = Ports::changing);
  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;
  ~Site();

  [[nodiscard]] const testbed::LocalPool& pool() const { return pool_; }
  [[nodiscard]] const std::string& root() const { return root_; }
  [[nodiscard]] std::string path(const std::string& name) const { return root_ + "/work/" + name; }

  // `potluck WORDS` for a node, in the working directory, with the system's PATH.
  [[nodiscard]] testbed::Invocation at(std::uint32_t node, const Words& words) const;
  Outcome potluck(const Words& words, std::optional<Bytes> input = std::nullopt) const;
  Outcome potluck_at(std::uint32_t node, const Words& words) const { return testbed::run(at(node, words)); }

  // These must succeed. They return stdout, the first of them without its last newline.
  std::string line(const Words& words, std::uint32_t node = 1) const;
  Bytes output(const Words& words, std::uint32_t node = 1) const { return testbed::output_of(at(node, words)); }
  Bytes shell(const std::string& script) const;
  std::vector<Fields> json(const Words& words, std::uint32_t node = 1) const { return parse_json(output(words, node)); }

  [[nodiscard]] std::size_t nodes_up(std::uint32_t asked = 1) const;
  [[nodiscard]] Fields status(const std::string& job, std::uint32_t node = 1) const;
  [[nodiscard]] int count(const std::string& job, const std::string& field, std::uint32_t node = 1) const;
  [[nodiscard]] std::vector<Fields> results(const std::string& job, std::uint32_t node = 1) const;

  void write(const std::string& name, const Bytes& bytes) const;
  [[nodiscard]] Bytes read(const std::string& name) const;
  [[nodiscard]] bool has(const std::string& name) const;

  [[nodiscard]] Bytes log_of(std::uint32_t node) const { return pool_.log_of(node); }
  [[nodiscard]] bool has_files(std::uint32_t node) const;  // Of any job, in its home.
  void signal_node(std::uint32_t node, int signal) const { pool_.signal(node, signal); }
  void kill_node(std::uint32_t node) const;  // Returns once it is dead.

 protected:
  void start(testbed::PoolPlan plan, Ports ports);

 private:
  std::vector<host::Fd> reserved_ports_;
  std::string root_;
  testbed::LocalPool pool_;
};

// Waits for a condition, however slow the machine. False if it never comes.
bool eventually(const std::function<bool()>& condition);

std::string numbers_to(int last);  // A line for each, from 1.

// A length of sleep, in seconds, that no other process has among its arguments.
std::string unique_sleep();
std::vector<pid_t> sleepers(const std::string& length);

}  // namespace potluck::test
