#include "node/cli/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <ctime>

#include "node/host/posix.hpp"
#include "protocol/limits.hpp"
#include "protocol/text.hpp"

namespace potluck::cli {
namespace {

// A process has one pair of standard streams, and one set of signals.
struct Screen {
  std::string buffer;
  bool out_is_terminal = isatty(STDOUT_FILENO) != 0;
  bool err_is_terminal = isatty(STDERR_FILENO) != 0;
  bool progress_shown = false;
  bool mid_line = false;  // A progress line would overwrite it.
};

Screen& screen() {
  static Screen state;
  return state;
}

volatile std::sig_atomic_t caught_signal = 0;

extern "C" void note_signal(int signal) { caught_signal = signal; }

void write_to(int stream, std::string_view bytes, bool visible) {
  if (bytes.empty()) return;
  if (visible && std::exchange(screen().progress_shown, false)) host::write_all(STDERR_FILENO, "\r\x1b[K");
  if (visible) screen().mid_line = !bytes.ends_with('\n');
  try {
    const bool is_terminal = stream == STDOUT_FILENO ? screen().out_is_terminal : screen().err_is_terminal;
    is_terminal ? host::write_all(stream, harmless(bytes)) : host::write_all(stream, bytes);
  } catch (const std::system_error&) {
    throw_if_interrupted();
    throw;
  }
}

std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (static_cast<std::uint8_t>(byte) & 0xc0U) != 0x80U; });
}

}  // namespace

void print(std::string_view data) {
  screen().buffer += data;
  if (screen().buffer.size() >= 64 * limits::kib) flush();
}

void flush() { write_to(STDOUT_FILENO, std::exchange(screen().buffer, {}), screen().out_is_terminal); }

void print_error_stream(std::string_view data) {
  if (data.empty()) return;
  flush();
  write_to(STDERR_FILENO, data, true);
}

void say(std::string_view message) {
  flush();
  print_error_stream(sprint("{}potluck: {}\n", screen().mid_line ? "\n" : "", message));
}

bool progress_is_visible() { return screen().err_is_terminal; }

void show_progress(std::string_view line) {
  flush();
  if (!progress_is_visible() || screen().mid_line || (line.empty() && !screen().progress_shown)) return;
  host::write_all(STDERR_FILENO, sprint("\r{}\x1b[K", line.substr(0, terminal_width() - 1)));
  screen().progress_shown = !line.empty();
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void print_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], width_of(printable(row[column])));
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string cell = printable(row[column]);
      line += cell + std::string(widths[column] - width_of(cell) + 2, ' ');
    }
    print(line.substr(0, line.find_last_not_of(' ') + 1) + "\n");
  }
}

std::string local_time(WallTime time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%F %T", localtime_r(&seconds, &parts))};
}

void catch_interruptions(bool hangup_too) {
  struct sigaction action{};
  action.sa_handler = note_signal;
  action.sa_flags = static_cast<int>(SA_RESETHAND);  // A second Ctrl-C does not wait for the node.
  for (const int signal : {SIGINT, SIGTERM, SIGPIPE}) sigaction(signal, &action, nullptr);
  if (hangup_too && std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
}

void throw_if_interrupted() {
  const int signal = caught_signal;
  caught_signal = 0;
  if (signal != 0) throw Interrupted{signal};  // NOLINT(hicpp-exception-baseclass): no handler of errors may take it.
}

}  // namespace potluck::cli
