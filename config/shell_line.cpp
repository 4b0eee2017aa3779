#include "config/shell_line.hpp"

#include <algorithm>

#include "config/bad_input.hpp"

namespace potluck::config {
namespace {

constexpr std::size_t deepest_nesting = 64;

bool is_among(std::string_view word, std::string_view spaced_words) {
  return !word.contains(' ') && spaced_words.contains(" " + std::string(word) + " ");
}

bool names_one_of(std::string_view word, std::string_view spaced_programs) {
  return is_among(word.substr(word.rfind('/') + 1), spaced_programs);
}

bool is_shell(const std::string& word) { return names_one_of(word, " sh bash dash ksh zsh "); }

// These run a command that is given among their arguments.
bool is_wrapper(const std::string& word) {
  return names_one_of(word, " chrt env find flock ionice nice nohup setsid stdbuf taskset time timeout xargs ");
}

// A command follows these.
bool is_prefix_word(std::string_view word) { return is_among(word, " ! { do elif else exec if then until while "); }

bool is_shells_own(std::string_view word) {
  return is_prefix_word(word) ||
         is_among(
             word,
             " } . : alias bg break case cd command continue done esac eval exit export fg fi for getopts hash jobs "
             "kill local read readonly return set shift source times trap type ulimit umask unalias unset wait ");
}

// The grammar nests, and so does its reader, down to `deepest_nesting`.
// NOLINTBEGIN(misc-no-recursion)
class Reader {
 public:
  Reader(std::string_view line, SourceCount sources) : rest_(line), sources_(sources) {}

  ShellLine read() {
    read_commands('\0');
    line_.needs_shell = line_.needs_shell || line_.mentions.words.empty();
    return std::move(line_);
  }

 private:
  enum class Quoting : std::uint8_t { bare, double_quotes, single_quotes, arithmetic };

  enum class Use : std::uint8_t { argument, read, written };

  struct Word {
    Pattern pattern;
    bool begun = false;
    bool computed = false;
    bool has_wildcard = false;
    Use use = Use::argument;
    std::vector<std::string> earlier;  // The command's words before this one, up to any placeholder.
  };

  struct HereDocument {
    std::string end;
    bool quoted = false;
  };

  std::string_view copy(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    line_.script += taken;
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void add_to_word(const Piece& piece) {
    word_.begun = true;
    word_.pattern.append(piece);
  }

  void add_text(std::string_view text) { add_to_word({.text = Bytes(text)}); }

  void needs_computing() { line_.needs_shell = word_.begun = word_.computed = true; }

  void end_word() {
    if (!word_.begun) return;
    Word word = std::exchange(word_, {});
    word_.earlier = std::move(word.earlier);
    if (word.use == Use::argument && !add_to_command(word.pattern)) return;
    Mentions& mentions = line_.mentions;
    if (word.computed) return;
    if (word.has_wildcard || word.use == Use::written) {
      (word.has_wildcard ? mentions.wildcards : mentions.written).push_back(word.pattern);
      return;
    }
    mentions.words.push_back(word.pattern);
    if (word.use == Use::read) mentions.read.push_back(word.pattern);
    if (word.use == Use::argument && word_.earlier.size() == 1) mentions.programs.push_back(word.pattern);
  }

  // False for a word that only the shell itself uses.
  bool add_to_command(const Pattern& word) {
    std::vector<std::string>& command = word_.earlier;
    const std::string text = word.pieces.empty() ? "" : word.pieces.front().text;
    const bool assigns = text.find('=') < text.find('/');
    const bool is_own = command.empty() && (assigns || (word.is_literal() && is_shells_own(text)));
    line_.needs_shell = line_.needs_shell || is_own;
    if (is_own && (assigns || is_prefix_word(text))) return false;
    command.push_back(text);
    if (word.pieces.size() > 1 && find_script(command) == command.size() - 1) {
      throw BadInput(
          "a placeholder stands in the line of a second shell, which would run the value. Pass it as an "
          "argument instead: sh -c 'echo \"$1\"' sh {{}}");
    }
    return !is_own;
  }

  bool read_placeholder(Quoting quoting) {
    const std::vector<Piece> pieces = take_placeholder(rest_, sources_);
    for (const Piece& piece : pieces) {
      if (&piece != pieces.data()) {
        line_.script += ' ';
        quoting == Quoting::bare ? end_word() : add_text(" ");
      }
      const std::string reference = "${" + variable_for(piece) + "}";
      if (quoting == Quoting::bare) {
        line_.script += '"' + reference + '"';
      } else {
        line_.script += quoting == Quoting::single_quotes ? "'\"" + reference + "\"'" : reference;
      }
      if (quoting == Quoting::arithmetic) line_.mentions.numbers.push_back({{piece}});
      add_to_word(piece);
    }
    return !pieces.empty();
  }

  Bytes variable_for(const Piece& piece) {
    const Pattern value{{piece}};
    const auto known = std::ranges::find(line_.variables, value, &Variable::value);
    if (known != line_.variables.end()) return known->name;
    return line_.variables.emplace_back(sprint("POTLUCK_VALUE_{}", line_.variables.size() + 1), value).name;
  }

  void descend() {
    if (++depth_ > deepest_nesting)
      throw BadInput("the command nests over {} deep; put it in a script", deepest_nesting);
  }

  void read_commands(char closer) {
    descend();
    Word outer = std::exchange(word_, {});
    while (!rest_.empty() && rest_.front() != closer) {
      if (!read_placeholder(Quoting::bare)) read_bare();
    }
    end_word();
    copy(1);
    word_ = std::move(outer);
    --depth_;
  }

  void read_bare() {
    const char next = rest_.front();
    if (next == ' ' || next == '\t') {
      end_word();
      copy(1);
    } else if (std::string_view("\n;&|()<>").contains(next)) {
      read_operator();
    } else if (next == '#' && !word_.begun) {
      line_.needs_shell = true;
      copy(rest_.find('\n'));
    } else if (next == '\'' || next == '"') {
      read_quoted(next);
    } else if (next == '\\') {
      if (const std::string_view pair = copy(2); pair != "\\\n") add_text(pair.substr(pair.size() - 1));
    } else if (!read_expansion(Quoting::bare)) {
      if (std::string_view("*?[~").contains(next)) line_.needs_shell = word_.has_wildcard = true;
      add_text(copy(1));
    }
  }

  void read_operator() {
    end_word();
    line_.needs_shell = true;
    if (rest_.starts_with("<<<")) {
      copy(3);
    } else if (rest_.starts_with("<<")) {
      read_here_document_word();
    } else if (rest_.starts_with(">>")) {
      copy(2);
      word_.use = Use::read;  // What is appended to is an input too.
    } else if (rest_.starts_with("((")) {
      read_arithmetic(2);
    } else if (rest_.starts_with(">&") || rest_.starts_with(">|") || rest_.starts_with("<&")) {
      copy(2);
      word_.use = Use::written;
    } else {
      const char symbol = copy(1).front();
      if (symbol == '(') read_commands(')');
      if (symbol == '\n') read_here_documents();
      if (symbol == '<' || symbol == '>') {
        word_.use = symbol == '<' ? Use::read : Use::written;
      } else {
        word_ = {};
      }
    }
  }

  void read_quoted(char quote) {
    const Quoting quoting = quote == '"' ? Quoting::double_quotes : Quoting::single_quotes;
    copy(1);
    word_.begun = true;
    while (!rest_.empty() && rest_.front() != quote) read_inside(quoting);
    if (copy(1).empty()) line_.needs_shell = true;  // Let the shell report the open quote.
  }

  void read_inside(Quoting quoting) {
    if (read_placeholder(quoting)) return;
    if (quoting != Quoting::single_quotes && rest_.front() == '\\') {
      needs_computing();
      // A backslash that escapes nothing stays. It must not escape the `$` that a placeholder becomes.
      const bool before_brace = rest_.starts_with("\\{");
      if (before_brace) line_.script += '\\';
      copy(before_brace ? 1 : 2);
    } else if (quoting == Quoting::single_quotes || !read_expansion(quoting)) {
      add_text(copy(1));
    }
  }

  bool read_expansion(Quoting quoting) {
    if (!rest_.starts_with('$') && !rest_.starts_with('`')) return false;
    needs_computing();
    if (rest_.starts_with("$((")) {
      read_arithmetic(3);
    } else if (rest_.starts_with("$(")) {
      copy(2);
      read_commands(')');
    } else if (rest_.starts_with("${}")) {
      line_.script += '\\';  // A dollar sign, and then a value.
      copy(1);
    } else if (rest_.starts_with("${")) {
      read_parameter(quoting);
    } else if (copy(1) == "`") {
      read_commands('`');
    }
    return true;
  }

  void read_parameter(Quoting quoting) {
    descend();
    copy(2);
    while (!rest_.empty() && rest_.front() != '}') {
      const bool opens_quote = rest_.front() == '"' || (rest_.front() == '\'' && quoting == Quoting::bare);
      opens_quote ? read_quoted(rest_.front()) : read_inside(quoting);
    }
    copy(1);
    --depth_;
  }

  void read_arithmetic(std::size_t opener) {
    copy(opener);
    for (int open = 2; open > 0 && !rest_.empty();) {
      if (read_placeholder(Quoting::arithmetic)) continue;
      const std::string_view taken = copy(rest_.starts_with("${") ? 2 : 1);
      open += static_cast<int>(taken == "(") - static_cast<int>(taken == ")");
    }
  }

  void read_here_document_word() {
    copy(rest_.find_first_not_of("<- \t"));
    const std::string_view written = copy(rest_.find_first_of(" \t\n;&|)<>"));
    HereDocument document{std::string(written)};
    document.quoted =
        std::erase_if(document.end, [](char each) { return std::string_view("'\"\\").contains(each); }) > 0;
    here_documents_.push_back(std::move(document));
  }

  void read_here_documents() {
    for (const HereDocument& document : std::exchange(here_documents_, {})) {
      for (bool ended = false; !ended && !rest_.empty(); copy(1)) {
        const std::string_view line = rest_.substr(0, rest_.find('\n'));
        ended = line.substr(std::min(line.size(), line.find_first_not_of('\t'))) == document.end;
        if (document.quoted && !parse_pattern(line, sources_).is_literal()) {
          throw BadInput("a value cannot go into a quoted here-document; write <<{} without quotes",
                         printable(document.end));
        }
        if (document.quoted) copy(line.size());
        while (!rest_.empty() && rest_.front() != '\n') read_inside(Quoting::double_quotes);
      }
    }
    word_ = {};
  }

  std::string_view rest_;
  SourceCount sources_;
  ShellLine line_;
  Word word_;
  std::vector<HereDocument> here_documents_;
  std::size_t depth_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

std::size_t find_script(std::span<const std::string> words) {
  const auto candidates = words.first(is_wrapper(words.front()) ? words.size() : 1);
  auto position = static_cast<std::size_t>(std::ranges::find_if(candidates, is_shell) - words.begin());
  if (position == candidates.size()) return words.size();
  bool takes_line = false;
  for (++position; position < words.size() && words[position].starts_with('-'); ++position) {
    if (words[position].starts_with("--")) continue;
    takes_line = takes_line || words[position].contains('c');
    if (words[position].contains('o')) ++position;  // As in `-o pipefail`.
  }
  return takes_line ? position : words.size();
}

ShellLine read_shell_line(std::string_view line, SourceCount sources) { return Reader(line, sources).read(); }

}  // namespace potluck::config
