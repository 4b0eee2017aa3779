#include "protocol/units.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "protocol/text.hpp"

namespace potluck {
namespace {

struct Unit {
  std::string_view name;
  Duration length;
};

// A name comes before any that it starts with.
constexpr std::array units{Unit{"us", 1us}, Unit{"ms", 1ms}, Unit{"min", 1min}, Unit{"s", 1s},
                           Unit{"m", 1min}, Unit{"h", 1h},   Unit{"d", 24h}};

}  // namespace

std::optional<std::uint64_t> parse_number(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

std::optional<double> parse_decimal(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end() || !std::isfinite(number) || std::signbit(number)) return std::nullopt;
  return number;
}

std::optional<double> parse_size(std::string_view text) {
  if (text == "0") return 0;
  if (!text.ends_with('B')) return std::nullopt;
  const bool binary = text.ends_with("iB");
  text.remove_suffix(binary ? 2 : 1);
  const std::size_t prefix =
      text.empty() ? std::string_view::npos : std::string_view("KMGT").find(text.back() == 'k' ? 'K' : text.back());
  if (prefix != std::string_view::npos) text.remove_suffix(1);
  if (text.ends_with(' ')) text.remove_suffix(1);
  const std::optional<double> amount = parse_decimal(text);
  if (!amount || (binary && prefix == std::string_view::npos)) return std::nullopt;
  return *amount * (prefix == std::string_view::npos ? 1 : std::pow(binary ? 1024 : 1000, prefix + 1));
}

std::optional<Duration> parse_duration(std::string_view text) {
  if (text == "0") return 0s;
  if (text.empty()) return std::nullopt;
  double seconds = 0;
  while (!text.empty()) {
    double amount = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), amount, std::chars_format::fixed);
    if (error != std::errc{} || !std::isfinite(amount) || amount < 0) return std::nullopt;
    text = {end, text.end()};
    if (text.starts_with(' ')) text.remove_prefix(1);
    const auto* unit = std::ranges::find_if(units, [text](const Unit& each) { return text.starts_with(each.name); });
    if (unit == units.end()) return std::nullopt;
    text.remove_prefix(unit->name.size());
    seconds += amount * to_seconds(unit->length);
  }
  if (seconds > to_seconds(std::chrono::years(100))) return std::nullopt;
  return to_duration(seconds);
}

std::string describe(Duration duration) {
  if (duration < 1s) return sprint("{}ms", duration / 1ms);
  if (duration < 1min) return sprint("{:.1f}s", to_seconds(duration));
  if (duration < 1h) return sprint("{}m{:02}s", duration / 1min, duration % 1min / 1s);
  if (duration < 24h) return sprint("{}h{:02}m", duration / 1h, duration % 1h / 1min);
  return sprint("{}d{:02}h", duration / 24h, duration % 24h / 1h);
}

}  // namespace potluck
