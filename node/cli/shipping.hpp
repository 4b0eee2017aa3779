// Decides which of the user's files travel with a job. Nothing is read until `pack`.
#pragma once

#include <map>
#include <set>

#include "config/shell_line.hpp"
#include "node/cli/outputs.hpp"
#include "node/host/folder.hpp"

namespace potluck::cli {

class Shipping {
 public:
  // The node's `home` holds its keys, and is never shipped as part of a directory.
  Shipping(JobSpec& spec, LocalFiles& files, const std::string& home);

  // --file. Call these first.
  void add_declared(const Pattern& pattern);

  // Throws BadInput if the command names a file that tasks cannot see.
  void add_mentioned(const config::Mentions& mentions);

  // The same for the next task's own command, where each task has one.
  void add_mentioned_by_next_task(const config::Mentions& mentions);

  // Copies the files as they are now into the job's folder, and enters them into the description.
  void pack(const host::Folder& folder);

 private:
  struct Item {
    File file;
    Bytes source;
  };

  void add_tree(const Bytes& name, const Bytes& place, const struct stat& status);
  void add_item(const Bytes& name, Bytes source, Bytes place, const struct stat& status);
  bool consider(const Bytes& name);
  void mention(const Pattern& pattern);
  void check_unshipped(const config::Mentions& mentions);
  [[nodiscard]] bool reaches_tasks(const Bytes& name, const std::optional<Bytes>& place) const;
  void note_once(std::string_view kind, const std::string& note);
  void require_architecture(const std::vector<std::string>& found);

  JobSpec& spec_;
  LocalFiles& files_;
  DeclaredOutputs outputs_;
  struct stat home_{};
  std::map<Bytes, std::vector<Item>> shipments_;
  std::vector<Bytes> everywhere_;                           // Places that every task gets, with all beneath them.
  std::map<Bytes, std::pair<Bytes, std::size_t>> renamed_;  // Place, to the name and the --file that put it there.
  std::vector<Pattern> considered_;
  std::size_t items_ = 0;
  std::set<std::string_view> noted_;
};

}  // namespace potluck::cli
