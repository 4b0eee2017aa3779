#include <cstdio>

#include "config/bad_input.hpp"
#include "node/cli/client.hpp"
#include "node/cli/options.hpp"
#include "node/cli/terminal.hpp"
#include "node/host/launcher.hpp"

namespace potluck::cli {
namespace {

int dispatch(std::span<const std::string> arguments) {
  sodium::initialise();
  if (arguments.size() > 2 && arguments.front() == host::launcher_command)
    return host::run_launcher(arguments.subspan(1));
  if (arguments.size() > 1 && arguments.front() == daemon_command) return run_background_node(arguments.subspan(1));
  const auto options = parse_options(arguments);
  const int status = options ? options->command(*options) : success;
  flush();
  return status;
}

int complain(const std::exception& error, int status) noexcept {
  try {
    say(error.what());
  } catch (...) {  // The failure may be that of stdout itself.
    std::ignore = std::fprintf(stderr, "potluck: %s\n", error.what());
  }
  return status;
}

}  // namespace
}  // namespace potluck::cli

int main(int count, char** arguments) {
  namespace cli = potluck::cli;
  try {
    return cli::dispatch(std::vector<std::string>(arguments + 1, arguments + count));
  } catch (const cli::Interrupted& interruption) {
    return 128 + interruption.signal;
  } catch (const potluck::BadInput& error) {
    return cli::complain(error, cli::bad_usage);
  } catch (const std::exception& error) {
    return cli::complain(error, cli::failure);
  }
}
