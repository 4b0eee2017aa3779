#include "config/placeholders.hpp"

#include <algorithm>
#include <array>

#include "config/bad_input.hpp"
#include "protocol/units.hpp"

namespace potluck::config {
namespace {

struct Form {
  std::string_view mark;
  Fill fill;
};

constexpr std::array forms{Form{"", Fill::whole}, Form{".", Fill::stem}, Form{"/", Fill::base},
                           Form{"//", Fill::directory}, Form{"/.", Fill::base_stem}};

void refuse_foreign_forms(std::string_view text, std::string_view mark) {
  if (text.starts_with("{%}")) {
    throw BadInput("there is no slot number, {{%}}: every task has a directory to itself. {{#}} is the task's number");
  }
  if (text.starts_with("{-") && parse_number(mark.substr(1))) {
    throw BadInput("sources are counted from the first only: write {{1}}, {{2}} and so on");
  }
  if (mark.starts_with('=') && text.contains("=}")) {
    throw BadInput(
        "{{= =}} runs Perl in GNU parallel, but not here. Use a shell line, such as "
        "'v={{}}; echo \"${{v%.txt}}\"', or {{.}}, {{/}} and {{//}}");
  }
}

}  // namespace

std::vector<Piece> take_placeholder(std::string_view& text, SourceCount sources) {
  const std::size_t close = text.starts_with('{') ? text.find('}') : std::string_view::npos;
  if (!sources || close == std::string_view::npos) return {};
  const std::string_view whole = text.substr(0, close + 1);
  const std::string_view inside = text.substr(1, close - 1);
  const std::string_view digits = inside.substr(0, inside.find_first_not_of("0123456789"));
  const std::string_view mark = inside.substr(digits.size());
  refuse_foreign_forms(text, mark);
  if (inside == "#") {
    text.remove_prefix(whole.size());
    return {{Fill::number}};
  }
  const auto* form = std::ranges::find(forms, mark, &Form::mark);
  if (form == forms.end() || digits.starts_with('0')) return {};

  const std::uint64_t position = parse_number(digits).value_or(digits.empty() ? 0 : UINT64_MAX);
  if (*sources == 0) {
    throw BadInput(
        "nothing fills {}: give values with ::: A B, :::: FILE, --array or on stdin, or use {{#}} for the "
        "task's number. `potluck exec` leaves braces alone",
        whole);
  }
  if (position > *sources) {
    throw BadInput("{} needs {}, but the job has {}; add one with ::: (in a regular expression, write {{{},{}}})",
                   whole, counted(position, "source"), *sources, digits, digits);
  }
  text.remove_prefix(whole.size());
  std::vector<Piece> pieces;
  for (std::uint32_t source = 0; source < *sources; ++source) {
    if (position == 0 || position == source + 1) pieces.push_back({form->fill, source});
  }
  return pieces;
}

Pattern parse_pattern(std::string_view text, SourceCount sources) {
  Pattern pattern;
  while (!text.empty()) {
    const std::vector<Piece> pieces = take_placeholder(text, sources);
    for (const Piece& piece : pieces) {
      if (&piece != pieces.data()) pattern.append({.text = " "});
      pattern.append(piece);
    }
    if (!pieces.empty()) continue;
    const std::string_view plain = text.substr(0, text.find('{', 1));
    pattern.append({.text = Bytes(plain)});
    text.remove_prefix(plain.size());
  }
  return pattern;
}

std::vector<Pattern> parse_word(std::string_view text, SourceCount sources) {
  std::string_view rest = text;
  const std::vector<Piece> pieces = take_placeholder(rest, sources);
  if (pieces.empty() || !rest.empty()) return {parse_pattern(text, sources)};
  std::vector<Pattern> words;
  words.reserve(pieces.size());
  for (const Piece& piece : pieces) words.push_back({{piece}});
  return words;
}

}  // namespace potluck::config
