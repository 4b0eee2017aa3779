#include "testbed/console.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <future>

#include "config/settings.hpp"
#include "node/cli/terminal.hpp"
#include "protocol/limits.hpp"
#include "protocol/units.hpp"

namespace potluck::testbed {
namespace {

Bytes read_whole_file(const std::string& path) {
  constexpr std::size_t longest = 2048 * limits::mib;
  Bytes bytes;
  host::read_pieces(host::open_at(AT_FDCWD, path, O_RDONLY).get(), [&bytes](std::string_view piece) {
    if (bytes.append(piece).size() > longest) throw std::system_error(EFBIG, std::generic_category());
  });
  return bytes;
}

}  // namespace

void tell(std::string_view message) { cli::print_error_stream(sprint("potluck-testbed: {}\n", message)); }

Bytes read_input(const std::string& path) {
  try {
    return read_whole_file(path);
  } catch (const std::system_error& error) {
    throw BadInput("cannot read {}: {}", cited(path), error.code().message());
  }
}

std::uint64_t parse_seed(const std::string& text, std::string_view option) {
  const std::optional<std::uint64_t> seed = parse_number(text);
  if (!seed) throw BadInput("{} must be a whole number that is not negative, not {}", option, cited(text));
  return *seed;
}

std::uint32_t parse_threads(const std::string& text) {
  return text.empty() ? host::core_count() : config::parse_count(text, "--threads", 1, 4096);
}

Changes parse_changes(const std::vector<std::string>& assignments, std::string_view option) {
  Changes changes;
  for (const std::string& text : assignments) {
    const std::size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == text.size()) {
      throw BadInput("{} takes KEY=VALUE, such as nodes.lab.count=50, not {}", option, cited(text));
    }
    changes.emplace_back(text.substr(0, equals), text.substr(equals + 1));
  }
  return changes;
}

Scenario load_scenario(const std::string& path, const Changes& changes) {
  return read_scenario(read_input(path), path, changes, read_whole_file);
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  namespace fs = std::filesystem;
  try {
    if (!fs::exists(fs::symlink_status(path_)) || fs::is_regular_file(fs::symlink_status(path_))) {
      draft_ = sprint("{}.{}.part", path_, getpid());
    }
    file_ = host::open_at(AT_FDCWD, draft_.empty() ? path_ : draft_, O_WRONLY | O_CREAT, DEFFILEMODE);
  } catch (const std::system_error& error) {
    throw BadInput("cannot write {}: {}", cited(path_), error.code().message());
  }
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  if (buffer_.append(bytes).size() >= limits::mib) host::write_all(file_.get(), std::exchange(buffer_, {}));
}

void OutputFile::keep() {
  host::write_all(file_.get(), buffer_);
  if (draft_.empty()) {
    std::ignore = ftruncate(file_.get(), lseek(file_.get(), 0, SEEK_CUR));  // In case it is a link to a longer file.
  } else {
    host::check(rename(draft_.c_str(), path_.c_str()), "write", path_);
  }
}

ProgressLine::~ProgressLine() {
  try {
    cli::show_progress("");
  } catch (...) {  // NOLINT(bugprone-empty-catch): the terminal has gone, and the line with it.
  }
}

void ProgressLine::show(double fraction, const std::function<std::string()>& detail) {
  cli::throw_if_interrupted();
  const Instant now = host::now().instant;
  if (now - shown_ < (cli::progress_is_visible() ? Duration(200ms) : 15s)) return;
  shown_ = now;
  std::string line = sprint("{:3.0f}%  {}", std::floor(100 * fraction), detail());
  if (fraction > 0.01 && fraction < 0.99)
    line += sprint(", about {} left", describe(to_duration(to_seconds(elapsed()) * (1 - fraction) / fraction)));
  cli::progress_is_visible() ? cli::show_progress(line) : tell(line);
}

void run_in_parallel(std::size_t count, std::uint32_t threads, std::atomic<bool>& stopping,
                     const std::function<void(std::size_t)>& work, const std::function<void(ProgressLine&)>& show) {
  const auto stop_on_failure = [&stopping](const auto& action) {
    try {
      action();
    } catch (...) {
      stopping = true;
      throw;
    }
  };
  std::atomic<std::size_t> next = 0;
  const auto work_on = [&] {
    for (std::size_t number = next++; number < count && !stopping; number = next++) work(number);
  };
  ProgressLine line;
  std::vector<std::future<void>> workers;
  stop_on_failure([&] {
    while (workers.size() < std::min<std::size_t>(threads, count)) {
      workers.push_back(std::async(std::launch::async, [&] { stop_on_failure(work_on); }));
    }
    for (std::future<void>& worker : workers) {
      while (worker.wait_for(50ms) != std::future_status::ready) show(line);
      worker.get();
    }
  });
}

}  // namespace potluck::testbed
