// The Linux host: a Node driven by real sockets, processes and files.
#pragma once

#include <functional>

#include "node/host/home.hpp"

namespace potluck::host {

// Runs the node of `home` until it is told to stop. The settings are remembered, and `on_ready` is called
// with any warning for the user, once it takes requests. Throws if it cannot start, or cannot go on.
void run_daemon(const Home& home, const config::SettingsText& settings, bool log_to_stderr,
                const std::function<void(const std::string& warning)>& on_ready);

// Throws BadInput for what `parse_settings` cannot know: policies, and directories that are not there.
config::Settings check_settings(const config::SettingsText& text);

}  // namespace potluck::host
