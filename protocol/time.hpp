// Time as pure code sees it: values that a host passes in.
#pragma once

#include <chrono>

namespace potluck {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;

// Never jumps, and means nothing on another node. Every time-out uses it.
struct HostClock {};
using Instant = std::chrono::time_point<HostClock, Duration>;

// The calendar: for showing to people, and for the expiry of tickets.
using WallTime = std::chrono::sys_time<Duration>;

struct Now {
  Instant instant;
  WallTime wall;
};

// Never negative: clocks jump, and a peer may send any numbers at all.
inline Duration time_between(WallTime earlier, WallTime later) {
  return earlier < WallTime{} || later < earlier ? 0s : later - earlier;
}

inline double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }
inline Duration to_duration(double seconds) {
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

}  // namespace potluck
