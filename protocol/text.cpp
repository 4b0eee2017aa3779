#define FMT_HEADER_ONLY
#include "protocol/text.hpp"

#include <boost/locale/utf.hpp>

namespace potluck {
namespace {

namespace utf = boost::locale::utf;

// Takes one character off the front. Takes one byte if it is not UTF-8.
utf::code_point take_character(std::string_view& bytes) {
  const char* position = bytes.begin();
  const utf::code_point character = utf::utf_traits<char>::decode(position, bytes.end());
  const bool valid = utf::is_valid_codepoint(character);
  bytes.remove_prefix(valid ? static_cast<std::size_t>(position - bytes.begin()) : 1);
  return valid ? character : utf::illegal;
}

bool steers_a_terminal(utf::code_point character) {
  const bool reorders = (character >= 0x202a && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
  return character < 0x20 || (character >= 0x7f && character < 0xa0) || reorders;
}

}  // namespace

std::string sprint_arguments(fmt::string_view format, fmt::format_args arguments) {
  return fmt::vformat(format, arguments);
}

bool is_utf8(std::string_view bytes) {
  while (!bytes.empty()) {
    if (take_character(bytes) == utf::illegal) return false;
  }
  return true;
}

std::string printable(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const std::string_view before = bytes;
    const utf::code_point character = take_character(bytes);
    const std::string_view taken = before.substr(0, before.size() - bytes.size());
    if (character == '\n') {
      text += "\\n";
    } else if (character == '\t') {
      text += "\\t";
    } else if (character == utf::illegal || steers_a_terminal(character)) {
      for (const char byte : taken) text += sprint("\\x{:02x}", static_cast<std::uint8_t>(byte));
    } else {
      text += taken;
    }
  }
  return text;
}

std::string harmless(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const std::size_t end =
        bytes.starts_with("\x1b[") ? bytes.find_first_not_of("0123456789;:", 2) : std::string_view::npos;
    const bool colours_or_clears = end != std::string_view::npos && (bytes[end] == 'm' || bytes[end] == 'K');
    // Byte by byte, since a piece of output may end in the middle of a character.
    const bool wide_control = bytes.size() > 1 && bytes[0] == '\xc2' && static_cast<std::uint8_t>(bytes[1]) < 0xa0;
    const bool control = static_cast<std::uint8_t>(bytes[0]) < 0x20 && !std::string_view("\n\r\t\b").contains(bytes[0]);
    const std::string_view taken = bytes.substr(0, colours_or_clears ? end + 1 : 1 + std::size_t{wide_control});
    if ((control && !colours_or_clears) || wide_control) {
      text += printable(taken);
    } else {
      text += taken;
    }
    bytes.remove_prefix(taken.size());
  }
  return text;
}

std::string cited(std::string_view bytes) {
  constexpr std::size_t longest = 300;
  return "'" + printable(bytes.substr(0, longest)) + (bytes.size() > longest ? "...'" : "'");
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return sprint("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts.begin(), parts.end(), separator));
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

}  // namespace potluck
