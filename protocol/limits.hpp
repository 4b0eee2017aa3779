// Every limit that a user or a peer can meet. docs/limits.md says what happens at each.
#pragma once

#include <cstddef>
#include <cstdint>

namespace potluck::limits {

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;

// Jobs
inline constexpr std::uint32_t tasks = 1'000'000'000;
inline constexpr std::uint32_t tasks_checked_one_by_one = 10'000'000;  // With per-task file names.
inline constexpr std::size_t description_bytes = 96 * mib;
inline constexpr std::size_t word_bytes = 127 * kib;  // Linux takes 128 KiB for a word or variable.
inline constexpr std::size_t files = 200'000;         // Shipped with a job, or left by a task.
inline constexpr std::size_t path_bytes = 4000;
inline constexpr std::size_t path_depth = 128;
inline constexpr std::uint32_t retries = 1000;
inline constexpr std::uint32_t keepers = 3;
inline constexpr std::size_t former_keepers = 16;
inline constexpr std::size_t setbacks = 2 * std::size_t{retries};  // In a task's history.

// Results
inline constexpr std::uint64_t output_bytes = 1024 * mib;  // For stdout and for stderr.
inline constexpr std::size_t live_output_bytes = 8 * mib;
inline constexpr std::size_t inline_bytes = 16 * kib;  // Larger contents travel as files.
inline constexpr std::size_t inline_bytes_per_result = 128 * kib;
inline constexpr std::size_t name_bytes_per_result = 32 * mib;
inline constexpr std::size_t page_bytes = 1 * mib;  // Results in one report or reply.
inline constexpr std::size_t unacknowledged_bytes = 32 * mib;

// Links
inline constexpr std::size_t message_bytes = 128 * mib;
inline constexpr std::size_t stranger_message_bytes = 16 * kib;
inline constexpr std::size_t unsent_bytes_per_link = 3 * message_bytes;
inline constexpr std::size_t unauthenticated_connections = 256;
inline constexpr std::size_t chunk_bytes = 256 * kib;
inline constexpr std::size_t chunk_window_bytes = 4 * mib;

// Nodes
inline constexpr std::size_t view = 256;
inline constexpr std::size_t remembered_peers = 64;
inline constexpr std::size_t certificate_chain = 16;
inline constexpr std::size_t addresses = 8;
inline constexpr std::size_t labels = 32;
inline constexpr std::size_t name_bytes = 128;
inline constexpr std::uint32_t group = 64;  // Tasks that a slot takes at once.
inline constexpr std::uint32_t slots = 4096;
inline constexpr std::uint32_t jobs_listed_per_peer = 1000;

}  // namespace potluck::limits
