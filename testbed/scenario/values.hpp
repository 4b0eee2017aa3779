// The values in a scenario: counts, quantities with their units, distributions and files.
#pragma once

#include <functional>

#include "testbed/model/distribution.hpp"
#include "testbed/scenario/field.hpp"

namespace potluck::testbed {

// Gives a file's bytes, or throws std::system_error.
using ReadFile = std::function<std::string(const std::string& path)>;

enum class Quantity : std::uint8_t {
  number,
  count,      // A whole number, where it is a constant.
  share,      // From 0 to 1, or a percentage.
  time,       // In seconds.
  size,       // In bytes.
  bandwidth,  // In bits a second.
  rate,       // A second.
};

enum class Zero : std::uint8_t { allowed, refused };

std::uint32_t read_count(const Field& field, std::uint32_t least, std::uint32_t most);
bool read_switch(const Field& field);
double read_quantity(const Field& field, Quantity quantity, Zero zero);
Duration read_duration(const Field& field, Zero zero);

// The files that a scenario names.
class Library {
 public:
  Library(const std::string& scenario_path, ReadFile read_file);

  template <class Content>
  std::shared_ptr<const Content> load(const Field& field,
                                      Content (*parse)(std::string_view, const std::string&)) const {
    const auto [path, bytes] = open(field);
    return std::make_shared<const Content>(parse(bytes, printable(path)));
  }

 private:
  [[nodiscard]] std::pair<std::string, std::string> open(const Field& field) const;

  std::string directory_;
  ReadFile read_file_;
};

// With `Zero::refused`, the mean must be above 0.
Distribution read_distribution(const Field& field, Quantity quantity, Zero zero, const Library& library);

}  // namespace potluck::testbed
