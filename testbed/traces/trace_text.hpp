// What all readers share: a file as plain text, its records and numbers, and errors that say where.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/text.hpp"
#include "protocol/time.hpp"

namespace potluck::testbed {

// Two such times can be added without overflow, and Unix times fit until 2070.
constexpr Duration longest_trace_time = std::chrono::years(100);

// Finite, in decimal, with or without a sign, a fraction and an exponent.
std::optional<double> parse_real(std::string_view text);

std::string_view without_blanks(std::string_view text);

struct TraceText {
  // Refuses what is empty, compressed or not text.
  TraceText(std::string_view bytes, const std::string& file_name);

  std::string name;
  std::string text;  // Without a byte order mark, and with only \n between lines.
};

// A place in a file. Lines are counted only when something fails. `what` names a value for the message.
struct Spot {
  const TraceText* file = nullptr;
  std::size_t offset = std::string::npos;  // The default stands for the whole file.

  template <class... Arguments>
  [[noreturn]] void fail(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) const {
    fail_because(sprint(format, arguments...));
  }
  [[noreturn]] void fail_because(std::string_view cause) const;

  [[nodiscard]] double real(std::string_view text, std::string_view what) const;
  [[nodiscard]] double not_negative(std::string_view text, std::string_view what) const;

  // `count` must not be negative.
  [[nodiscard]] Duration duration(double count, Duration unit, std::string_view what) const;
};

// The lines of a file other than blank ones and comments. It starts before the first.
class Records {
 public:
  explicit Records(const TraceText& file, std::string_view comment_marks = "#;")
      : comment_marks_(comment_marks), rest_(file.text), spot_{&file} {}

  bool next();

  [[nodiscard]] std::string_view line() const { return line_; }
  [[nodiscard]] const std::vector<std::string_view>& words() const { return words_; }
  [[nodiscard]] const Spot& spot() const { return spot_; }

 private:
  std::string_view comment_marks_;
  std::string_view rest_;
  std::string_view line_;
  std::vector<std::string_view> words_;
  Spot spot_;
};

}  // namespace potluck::testbed
