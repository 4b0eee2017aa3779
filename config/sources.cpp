#include "config/sources.hpp"

#include <iconv.h>

#include <algorithm>

#include "config/bad_input.hpp"
#include "protocol/limits.hpp"
#include "protocol/units.hpp"

namespace potluck::config {
namespace {

Bytes from_utf16(Bytes bytes, std::string_view name) {
  Bytes text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  const std::size_t outcome = iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (outcome == SIZE_MAX) throw BadInput("{} is not valid UTF-16; save it as UTF-8", name);
  text.resize(text.size() - out_left);
  return text;
}

std::string_view without_padding(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  const std::size_t last = text.find_last_not_of(" \t\r\n");
  return text.substr(0, last == std::string_view::npos ? 0 : text.find_first_of("\r\n", last));
}

void add_source(std::vector<Source>& sources, Source source, std::string_view marker) {
  source.paired = marker.ends_with('+');
  if (source.paired && sources.empty()) throw BadInput("{} pairs with the source before it, and there is none", marker);
  if (source.paired && source.size() != sources.back().size()) {
    throw BadInput("{} pairs {} with {}; give both sources as many, or cross them with :::", marker,
                   counted(source.size(), "value"), sources.back().size());
  }
  sources.push_back(std::move(source));
}

}  // namespace

bool is_source_marker(std::string_view word) {
  return word == ":::" || word == ":::+" || word == "::::" || word == "::::+";
}

void append_sources(std::vector<Source>& sources, std::span<const std::string> words, bool nul_separated,
                    const FileReader& read) {
  bool stdin_is_spent = false;
  while (!words.empty()) {
    const std::string& marker = words.front();
    const std::span items(words.begin() + 1, std::find_if(words.begin() + 1, words.end(), is_source_marker));
    words = words.subspan(1 + items.size());
    if (!marker.starts_with("::::")) {
      Source source;
      for (const std::string& value : items) source.list.push_back(value);
      add_source(sources, std::move(source), marker);
      continue;
    }
    if (items.empty()) throw BadInput("{} needs a file of values after it, or - for stdin", marker);
    for (const std::string& file : items) {
      if (file == "-" && std::exchange(stdin_is_spent, true))
        throw BadInput("stdin can be read only once; save it to a file");
      add_source(sources, parse_value_list(read(file), nul_separated, file == "-" ? "stdin" : cited(file)), marker);
    }
  }
}

Source parse_array(std::string_view text) {
  const std::size_t colon = text.find(':');
  const std::vector<std::string_view> ends = split(text.substr(0, colon), '-');
  const auto first = parse_number(ends.front());
  const auto last = parse_number(ends.back());
  const auto step = colon == std::string_view::npos ? 1 : parse_number(text.substr(colon + 1));
  if (ends.size() != 2 || !first || !last || !step || *step == 0 || *last < *first || ends.front().size() > UINT8_MAX) {
    throw BadInput("--array takes a rising range such as 1-1000, 0001-2000 or 1-2000:10, not {}", cited(text));
  }
  const std::uint64_t steps = (*last - *first) / *step;
  if (steps >= limits::tasks) throw BadInput("--array {} makes over {} tasks; split the job", text, limits::tasks);
  const auto width = static_cast<std::uint8_t>(ends.front().starts_with('0') ? ends.front().size() : 0);
  return {.numbers = NumberRange{*first, *step, static_cast<std::uint32_t>(steps + 1), width}};
}

Source parse_value_list(Bytes bytes, bool nul_separated, std::string_view name) {
  if (!nul_separated && (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))) {
    bytes = from_utf16(std::move(bytes), name);
  }
  if (!nul_separated && bytes.contains('\0')) {
    throw BadInput("{} holds NUL bytes; if they separate the values add -0, and otherwise save it as UTF-8", name);
  }
  const char line_end = bytes.contains('\n') ? '\n' : '\r';
  const char separator = nul_separated ? '\0' : line_end;
  Source source;
  for (std::string_view rest = nul_separated ? bytes : without_padding(bytes); !rest.empty();) {
    std::string_view value = rest.substr(0, rest.find(separator));
    rest.remove_prefix(std::min(rest.size(), value.size() + 1));
    if (!nul_separated && value.ends_with('\r')) value.remove_suffix(1);
    if (value.size() > limits::word_bytes) {
      throw BadInput("value {} of {} is over {} bytes, more than a program can be given; put it in a file",
                     source.size() + 1, name, limits::word_bytes);
    }
    source.list.push_back(value);
  }
  return source;
}

}  // namespace potluck::config
