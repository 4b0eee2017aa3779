#include "testbed/traces/trace_text.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "config/bad_input.hpp"

namespace potluck::testbed {
namespace {

constexpr auto is_blank = [](char character) { return character == ' ' || character == '\t' || character == '\n'; };

}  // namespace

std::optional<double> parse_real(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::string_view without_blanks(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

TraceText::TraceText(std::string_view bytes, const std::string& file_name) : name(printable(file_name)) {
  const Spot whole{this};
  if (bytes.starts_with("\x1f\x8b")) whole.fail("is compressed; unpack it with gunzip first");
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) whole.fail("is UTF-16; save it as UTF-8");
  if (bytes.contains('\0')) whole.fail("holds NUL bytes; unpack it if it is an archive, or save it as UTF-8");
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  text.reserve(bytes.size());
  for (std::size_t end = bytes.find('\r'); end != std::string_view::npos; end = bytes.find('\r')) {
    text += bytes.substr(0, end);
    bytes.remove_prefix(end + 1);
    if (!bytes.starts_with('\n')) text += '\n';
  }
  text += bytes;
  if (without_blanks(text).empty()) whole.fail("is empty");
}

void Spot::fail_because(std::string_view cause) const {
  if (offset == std::string::npos) throw BadInput("{}: {}", file->name, cause);
  // A parser that runs out of text points past the last line that holds any.
  const std::size_t last = file->text.find_last_not_of(" \t\n");
  const std::string_view before = std::string_view(file->text).substr(0, std::min(offset, last));
  throw BadInput("{}:{}: {}", file->name, 1 + std::ranges::count(before, '\n'), cause);
}

double Spot::real(std::string_view text, std::string_view what) const {
  const std::optional<double> value = parse_real(text);
  if (!value) fail("{} must be a number, not {}", what, cited(text));
  return *value;
}

double Spot::not_negative(std::string_view text, std::string_view what) const {
  const double value = real(text, what);
  if (value < 0) fail("{} must be 0 or more, not {}", what, cited(text));
  return value;
}

Duration Spot::duration(double count, Duration unit, std::string_view what) const {
  if (count * to_seconds(unit) > to_seconds(longest_trace_time)) fail("{} is over 100 years; check its unit", what);
  // In two parts, because a double cannot hold a Unix time in nanoseconds.
  const auto whole = static_cast<Duration::rep>(count);
  const double fraction = count - static_cast<double>(whole);
  return (whole * unit) + Duration(std::llround(fraction * static_cast<double>(unit.count())));
}

bool Records::next() {
  while (!rest_.empty()) {
    spot_.offset = spot_.file->text.size() - rest_.size();
    line_ = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(std::min(rest_.size(), line_.size() + 1));
    const std::string_view content = without_blanks(line_);
    if (content.empty() || comment_marks_.contains(content.front())) continue;
    words_.clear();
    for (const char* begin = content.begin(); begin != content.end();) {
      const char* end = std::find_if(begin, content.end(), is_blank);
      words_.emplace_back(begin, end);
      begin = std::find_if_not(end, content.end(), is_blank);
    }
    return true;
  }
  return false;
}

}  // namespace potluck::testbed
