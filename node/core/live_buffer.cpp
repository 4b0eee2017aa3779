#include "node/core/live_buffer.hpp"

#include <algorithm>

#include "protocol/limits.hpp"

namespace potluck {

void LiveBuffer::append(const LiveOutput& output, bool source_is_gone) {
  if (!output.same_attempt(live_)) {
    if (output.attempt <= live_.attempt || (!source_is_gone && output.node != live_.node)) return;
    live_ = {.node = output.node, .attempt = output.attempt};
  }
  const bool follows = output.out_offset == live_.out.size() && output.err_offset == live_.err.size();
  if (!follows || live_.out.size() + live_.err.size() >= limits::live_output_bytes) return;
  live_.out += output.out;
  live_.err += output.err;
}

LiveOutput LiveBuffer::after(const LiveOutput& seen) const {
  LiveOutput news{.node = live_.node, .attempt = live_.attempt};
  if (seen.same_attempt(live_)) {
    news.out_offset = std::min(seen.out_offset, live_.out.size());
    news.err_offset = std::min(seen.err_offset, live_.err.size());
  }
  news.out = live_.out.substr(news.out_offset, limits::page_bytes);
  news.err = live_.err.substr(news.err_offset, limits::page_bytes);
  return news;
}

}  // namespace potluck
