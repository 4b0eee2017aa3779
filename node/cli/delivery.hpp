// Puts the files that tasks made into the user's directory. Each appears whole or not at all, and nothing
// of the user's is lost: an output replaces only the very file that stood there at submission.
#pragma once

#include "node/host/folder.hpp"
#include "protocol/job.hpp"
#include "protocol/result.hpp"

namespace potluck::cli {

inline constexpr std::string_view others_root = "potluck-out";

Fingerprint fingerprint_of(Bytes path, const struct stat& status);

class Delivery {
 public:
  Delivery(const JobSpec& spec, host::Folder folder, std::string into)
      : spec_(spec), folder_(std::move(folder)), into_(std::move(into)) {}

  // Its stored contents must be in the folder. Delivering it again does no harm.
  void deliver(const Result& result);

  // For the summary.
  void count(const Result& result);
  [[nodiscard]] std::size_t outputs() const { return outputs_; }
  [[nodiscard]] std::size_t others() const { return others_; }
  [[nodiscard]] std::string others_directory() const;

 private:
  // Links on the way to `base` are the user's, and are followed. None beneath it is.
  void place(const File& file, const Bytes& base, std::string_view rest);
  [[nodiscard]] static bool holds_the_same(int directory, const std::string& name, const struct stat& status,
                                           const File& file);
  [[nodiscard]] bool is_replaceable(const Bytes& path, const struct stat& status) const;
  void write(int directory, const std::string& name, const File& file) const;

  const JobSpec& spec_;
  host::Folder folder_;
  std::string into_;
  std::size_t outputs_ = 0;
  std::size_t others_ = 0;
};

}  // namespace potluck::cli
