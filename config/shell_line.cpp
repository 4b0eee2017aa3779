#include "config/shell_line.hpp"

#include <algorithm>

#include "config/bad_input.hpp"

namespace potluck::config {
namespace {

constexpr std::size_t deepest_nesting = 64;

bool is_among(std::string_view word, std::string_view spaced_words) {
  return !word.contains(' ') && spaced_words.contains(" " + std::string(word) + " ");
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
    line_.needs_shell = line_.needs_shell || line_.words.empty();
    return std::move(line_);
  }

 private:
  enum class Quoting : std::uint8_t { bare, double_quotes, single_quotes, arithmetic };

  struct Word {
    Pattern pattern;
    bool begun = false;
    bool computed = false;
    bool starts_command = true;
    bool is_target = false;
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
    const Word word = std::exchange(word_, {.starts_command = false});
    const std::string_view text = word.pattern.pieces.empty() ? "" : std::string_view(word.pattern.pieces[0].text);
    const bool assigns = text.find('=') < text.find('/');
    if (word.starts_command && (word.is_target || assigns || (word.pattern.is_literal() && is_shells_own(text)))) {
      line_.needs_shell = true;
      word_.starts_command = word.is_target || assigns || is_prefix_word(text);
    } else if (!word.computed && !word.is_target) {
      line_.words.push_back(word.pattern);
      if (word.starts_command) line_.programs.push_back(word.pattern);
    }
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
      if (quoting == Quoting::arithmetic) line_.numbers.push_back({{piece}});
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
      if (std::string_view("*?[~").contains(next)) needs_computing();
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
      copy(2);  // What is appended to is an input too.
    } else if (rest_.starts_with("((")) {
      read_arithmetic(2);
    } else if (rest_.starts_with(">&") || rest_.starts_with(">|") || rest_.starts_with("<&")) {
      copy(2);
      word_.is_target = true;
    } else {
      const char symbol = copy(1).front();
      if (symbol == '(') read_commands(')');
      if (symbol == '\n') read_here_documents();
      word_.is_target = symbol == '>';
      word_.starts_command = word_.starts_command || (symbol != '<' && symbol != '>');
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

ShellLine read_shell_line(std::string_view line, SourceCount sources) { return Reader(line, sources).read(); }

}  // namespace potluck::config
