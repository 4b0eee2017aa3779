#include "node/host/log.hpp"

// Debian has no static build of spdlog or fmt.
#define FMT_HEADER_ONLY
#define SPDLOG_FMT_EXTERNAL
#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "protocol/limits.hpp"
#include "protocol/text.hpp"

namespace potluck::host {

Log::Log(const std::string& file, bool also_to_stderr)
    : logger_(std::make_shared<spdlog::logger>(
          "", std::make_shared<spdlog::sinks::rotating_file_sink_st>(file, limits::mib, 1))) {
  if (also_to_stderr) logger_->sinks().push_back(std::make_shared<spdlog::sinks::stderr_sink_st>());
  logger_->set_pattern("%Y-%m-%d %T.%e %v");
  logger_->flush_on(spdlog::level::info);
}

std::string_view Log::without_time(std::string_view line) {
  constexpr std::size_t width = std::string_view("2000-01-01 00:00:00.000 ").size();
  return line.find_first_not_of("0123456789-:. ") == width ? line.substr(width) : line;
}

void Log::write(std::string_view line) const {
  if (waiting_bytes_ > limits::mib) {
    ++dropped_;
    return;
  }
  waiting_bytes_ += line.size();
  writer_->submit([this, time = now().wall, dropped = std::exchange(dropped_, 0), text = std::string(line)] {
    const auto put = [&](std::string_view words) {
      logger_->log(time, {}, spdlog::level::info, spdlog::string_view_t(words.data(), words.size()));
    };
    if (dropped > 0) put("left out while the log could not be written: " + counted(dropped, "line"));
    put(text);
    waiting_bytes_ -= text.size();
  });
}

}  // namespace potluck::host
