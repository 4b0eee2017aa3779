// A task's directory: filled before the task starts, and harvested once nothing of the task is left
// running. It follows no link, whoever made it.
#pragma once

#include <map>

#include "node/host/folder.hpp"
#include "node/host/sandbox.hpp"
#include "protocol/launch.hpp"
#include "protocol/result.hpp"

namespace potluck::host {

class Workspace {
 public:
  Workspace(const Sandbox& sandbox, Folder folder) : sandbox_(sandbox), folder_(std::move(folder)) {}

  // Inputs are copies, so that no task sees what another did to its own.
  void stage(const Launch& launch);

  // Undoes what a task did to the modes of its directories. Call when it has ended, before the rest.
  void reclaim() const;

  // Adds to the result whatever was made or changed, and leaves every directory empty.
  void harvest(const Launch& launch, Result& result);
  void clear();

  // Whether this is an input's regular file, which nothing has touched since it was staged.
  [[nodiscard]] bool is_as_staged(const Bytes& path, const struct stat& status) const;

 private:
  struct Staged {
    const File* file = nullptr;  // Null for a directory that only leads to something.
    struct stat status{};
  };

  struct Harvest {
    const Launch& launch;
    Result& result;
    std::size_t name_bytes = 0;
    std::size_t inline_bytes = 0;
  };

  std::pair<Fd, std::string> make_way(const Bytes& path);
  void collect(int directory, const Bytes& prefix, Harvest& harvest);
  void collect_entry(int directory, const std::string& name, Bytes path, Harvest& harvest);
  std::optional<Content> take_content(int directory, const std::string& name, const struct stat& status,
                                      const Staged* before, Harvest& harvest);

  const Sandbox& sandbox_;
  Folder folder_;
  std::map<Bytes, Staged> staged_;
};

}  // namespace potluck::host
