#include "testbed/scenario/values.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>

#include "config/settings.hpp"
#include "protocol/units.hpp"
#include "testbed/traces/readers.hpp"

namespace potluck::testbed {
namespace {

constexpr double most_sigma = 10;
constexpr double least_shape = 0.05;
constexpr double longest_time = 10 * 365 * 86400.0;

std::optional<double> scaled(std::optional<double> value, double factor) {
  return value ? std::optional(*value * factor) : std::nullopt;
}

std::optional<double> parse_seconds(std::string_view text) {
  const auto duration = parse_duration(text);
  return duration && to_seconds(*duration) <= longest_time ? std::optional(to_seconds(*duration)) : std::nullopt;
}

std::optional<double> parse_bandwidth(std::string_view text) {
  for (const std::string_view bits : {"bit/s", "bps"}) {
    if (text.ends_with(bits)) return parse_size(std::string(text.substr(0, text.size() - bits.size())) + "B");
  }
  return text.ends_with("B/s") ? scaled(parse_size(text.substr(0, text.size() - 2)), 8) : std::nullopt;
}

// Such as 7/s or 1/10min.
std::optional<double> parse_rate(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '/');
  if (parts.size() != 2) return std::nullopt;
  const bool bare_unit = parts[1].find_first_of("0123456789") == std::string_view::npos;
  const auto period = parse_seconds((bare_unit ? "1" : "") + std::string(parts[1]));
  return period && *period > 0 ? scaled(parse_decimal(parts[0]), 1 / *period) : std::nullopt;
}

std::optional<double> parse_quantity(std::string_view text, Quantity quantity) {
  switch (quantity) {
    case Quantity::number:
    case Quantity::count:
      return parse_decimal(text);
    case Quantity::share: {
      const auto share =
          text.ends_with('%') ? scaled(parse_decimal(text.substr(0, text.size() - 1)), 0.01) : parse_decimal(text);
      return share <= 1 ? share : std::nullopt;
    }
    case Quantity::time:
      return parse_seconds(text);
    case Quantity::size:
      return parse_size(text);
    case Quantity::bandwidth:
      return parse_bandwidth(text);
    case Quantity::rate:
      return parse_rate(text);
  }
  return std::nullopt;
}

double read_shape(const Field& field) {
  const double shape = read_quantity(field, Quantity::number, Zero::refused);
  if (shape < least_shape) field.fail("this must be at least {}", least_shape);
  return shape;
}

Distribution read_listed(const Field& field, Quantity quantity, const Library& library) {
  field.allow({"file", "mean", "unit"});
  std::vector<double> values = *library.load(field["file"], read_numbers);
  const bool bare = quantity == Quantity::number || quantity == Quantity::count || quantity == Quantity::share;
  if (!bare || field.find("mean") || field.find("unit")) {
    const std::string key = field.which_of({"mean", "unit"});
    const double mean = Distribution{Distribution::Listed{std::make_shared<const std::vector<double>>(values)}}.mean();
    if (key == "mean" && mean == 0) field.fail("the file holds only zeros, so it cannot be scaled to a mean");
    const double factor = read_quantity(field[key], quantity, Zero::refused) / (key == "mean" ? mean : 1);
    for (double& value : values) value *= factor;
  }
  return {Distribution::Listed{std::make_shared<const std::vector<double>>(std::move(values))}};
}

Distribution read_family(const Field& field, Quantity quantity, Zero zero) {
  const std::vector<std::string> families{"exponential", "lognormal", "weibull", "gamma", "uniform", "choice", "file"};
  field.allow(families);
  const std::string family = field.which_of(families);
  const Field given = field[family];
  const auto amount = [&](const char* key) { return read_quantity(given[key], quantity, Zero::refused); };
  if (family == "choice") {
    std::vector<double> values;
    for (const Field& item : given.items()) values.push_back(read_quantity(item, quantity, zero));
    if (values.empty()) given.fail("list at least one value");
    return {Distribution::Listed{std::make_shared<const std::vector<double>>(std::move(values))}};
  }
  if (family == "exponential") {
    given.allow({"mean"});
    return Distribution::exponential(amount("mean"));
  }
  if (family == "lognormal") {
    given.allow({"mean", "sigma"});
    const double sigma = read_quantity(given["sigma"], Quantity::number, Zero::allowed);
    if (sigma > most_sigma)
      given["sigma"].fail("this is the sigma of the logarithm, and must be at most {}", most_sigma);
    return {Distribution::Lognormal{amount("mean"), sigma}};
  }
  if (family == "uniform") {
    given.allow({"min", "max"});
    const double min = read_quantity(given["min"], quantity, Zero::allowed);
    const double max = read_quantity(given["max"], quantity, zero);
    if (min > max) given.fail("`min` is above `max`");
    // Counts are rounded, so the two ends need as much room as the numbers between them.
    const double margin = quantity == Quantity::count ? 0.5 : 0;
    return {Distribution::Uniform{min - margin, max + margin}};
  }
  given.allow({"shape", "scale"});
  const double shape = read_shape(given["shape"]);
  return family == "weibull" ? Distribution{Distribution::Weibull{shape, amount("scale")}}
                             : Distribution{Distribution::Gamma{shape, amount("scale")}};
}

}  // namespace

std::uint32_t read_count(const Field& field, std::uint32_t least, std::uint32_t most) {
  const auto count = parse_decimal(field.text());
  if (!count || *count != std::floor(*count) || *count < least || *count > most) {
    field.fail("expected a whole number from {} to {}, not {}", least, most, cited(field.text()));
  }
  return static_cast<std::uint32_t>(*count);
}

bool read_switch(const Field& field) {
  const std::optional<bool> value = config::parse_switch(field.text());
  if (!value) field.fail("expected true or false, not {}", cited(field.text()));
  return *value;
}

double read_quantity(const Field& field, Quantity quantity, Zero zero) {
  constexpr std::array<std::string_view, 7> expected{
      "a number that is not negative",
      "a number that is not negative",
      "a share from 0 to 1, or from 0% to 100%",
      "a time of up to ten years with its unit, such as 250ms, 90s, 10m or 2h",
      "a size with its unit, such as 512B, 4KiB or 1.5GB",
      "a bandwidth with its unit, such as 100Mbit/s or 12MB/s",
      "a rate with its unit, such as 7/s or 30/h"};
  const std::optional<double> value = parse_quantity(field.text(), quantity);
  if (!value) field.fail("expected {}, not {}", expected.at(std::to_underlying(quantity)), cited(field.text()));
  if (*value == 0 && zero == Zero::refused) field.fail("this must be above 0");
  return *value;
}

Duration read_duration(const Field& field, Zero zero) {
  return to_duration(read_quantity(field, Quantity::time, zero));
}

Library::Library(const std::string& scenario_path, ReadFile read_file)
    : directory_(std::filesystem::path(scenario_path).parent_path()), read_file_(std::move(read_file)) {}

// What the command line names is relative to where it was typed.
std::pair<std::string, std::string> Library::open(const Field& field) const {
  const std::string path =
      field.is_changed() ? field.text() : (std::filesystem::path(directory_) / field.text()).string();
  try {
    return {path, read_file_(path)};
  } catch (const std::system_error& error) {
    field.fail("cannot read {}: {}", cited(path), error.code().message());
  }
}

Distribution read_distribution(const Field& field, Quantity quantity, Zero zero, const Library& library) {
  if (!field.is_map() && quantity == Quantity::count) {
    return Distribution::constant(read_count(field, zero == Zero::refused ? 1 : 0, UINT32_MAX));
  }
  if (!field.is_map()) return Distribution::constant(read_quantity(field, quantity, zero));
  Distribution distribution =
      field.find("file") ? read_listed(field, quantity, library) : read_family(field, quantity, zero);
  if (distribution.mean() == 0 && zero == Zero::refused) field.fail("this must be above 0");
  return distribution;
}

}  // namespace potluck::testbed
