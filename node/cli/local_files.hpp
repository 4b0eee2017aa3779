// The user's files as a submission sees them.
#pragma once

#include <functional>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "node/host/posix.hpp"
#include "protocol/job.hpp"

namespace potluck::cli {

class LocalFiles {
 public:
  // `exposed` is what this machine's node lets tasks read besides the system.
  explicit LocalFiles(std::vector<std::string> exposed);

  // Follows links. Quick for a million names that are not there.
  std::optional<struct stat> examine(const Bytes& name);

  // Whether tasks find this absolute path without its being shipped.
  [[nodiscard]] bool is_visible(const Bytes& path) const;

  // Where a name under the current directory lies in it, going by the name alone. "" is the directory itself.
  std::optional<Bytes> place_of(const Bytes& name);
  [[nodiscard]] bool really_lies_inside(const Bytes& name) const;

  // The current directory as absolute names spelt it, if any did.
  [[nodiscard]] const Bytes& alias() const { return alias_; }

 private:
  struct Listing {
    std::size_t misses = 0;
    std::optional<std::unordered_set<std::string>> names;
  };

  std::vector<std::string> visible_;
  Bytes real_directory_;
  Bytes shown_directory_;
  Bytes alias_;
  std::unordered_map<std::string, Listing> listings_;
};

// Visits every filling of the pattern that names a file, and maybe others. Quick for long ranges of numbers.
void for_each_likely_file(const Pattern& pattern, const JobSpec& spec, const std::function<void(const Bytes&)>& visit);

// As a shell would expand it.
std::vector<Bytes> matches_of(const Bytes& wildcard);

// Visits everything beneath `directory`, parents first, following no link. `visit` gets the path from there,
// and says whether to enter a directory.
void walk(const Bytes& directory, const std::function<bool(const Bytes& path, const struct stat&)>& visit);

// Throws BadInput if there are too many fillings to look at each.
void for_each_name(const Pattern& pattern, const JobSpec& spec, const std::function<void(const Bytes&)>& visit);

}  // namespace potluck::cli
