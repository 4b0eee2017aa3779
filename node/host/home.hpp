// Where a node keeps what. docs/nodes.md describes the files.
#pragma once

#include <string>

#include "config/settings.hpp"
#include "node/host/posix.hpp"

namespace potluck::host {

class Home {
 public:
  // `chosen`, or else $POTLUCK_HOME, or else the user's default. Touches nothing.
  explicit Home(const std::string& chosen);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string settings_file() const { return path_ + "/config.yaml"; }
  [[nodiscard]] std::string pid_file() const { return path_ + "/node.pid"; }
  [[nodiscard]] std::string log_file() const { return path_ + "/node.log"; }

  // Only the owner may enter this one, which holds the rest.
  [[nodiscard]] std::string data() const { return path_ + "/data"; }
  [[nodiscard]] std::string key_file() const { return data() + "/key"; }
  [[nodiscard]] std::string database() const { return data() + "/ledger.sqlite"; }
  [[nodiscard]] std::string spare_membership() const { return data() + "/membership"; }
  [[nodiscard]] std::string folders() const { return data() + "/files"; }
  [[nodiscard]] std::string workspaces() const { return data() + "/slots"; }

  void create() const;
  [[nodiscard]] bool exists() const;

  [[nodiscard]] config::SettingsText read_settings() const;
  void write_settings(const config::SettingsText& text) const;

  enum class Lock : std::uint8_t {
    running,   // Held by the node.
    starting,  // Held by a command while it starts or stops one.
  };
  // Empty if somebody else still holds it after `patience`.
  [[nodiscard]] Fd lock(Lock which, Duration patience) const;

  [[nodiscard]] Fd listen_for_clients() const;
  [[nodiscard]] Fd connect_to_node() const;  // Empty if none runs.

 private:
  std::string path_;
};

}  // namespace potluck::host
