#include <algorithm>
#include <csignal>
#include <cstring>

#include "config/bad_input.hpp"
#include "node/cli/client.hpp"
#include "node/cli/commands.hpp"
#include "node/cli/json.hpp"
#include "node/cli/terminal.hpp"
#include "node/host/daemon.hpp"
#include "overlay/ticket.hpp"

namespace potluck::cli {
namespace {

using host::Home;

std::string addresses_of(const Profile& profile) {
  std::vector<std::string> addresses;
  addresses.reserve(profile.addresses.size());
  for (const Address& address : profile.addresses) addresses.push_back(to_string(address));
  return join(addresses, " ");
}

void report_node(Client& client, const Options& options, std::string_view what) {
  const NodeStatus node = client.ask<Survey>(request::Identify{}).nodes.at(0);
  const std::string where = node.profile.addresses.empty() ? "no open port" : "at " + addresses_of(node.profile);
  say(sprint("{} {}: {}, {}", node.profile.name, what, counted(node.profile.slots, "slot"), where));
  if (options.json) print(to_json(node));
}

int stay_in_foreground(const Home& home, const config::SettingsText& changes) {
  const config::SettingsText settings = config::merged(home.read_settings(), changes);
  host::check_settings(settings);
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  host::run_daemon(home, settings, true, [](const std::string& /*logged_already*/) {});
  return success;
}

Ticket parse_ticket(const std::string& text) {
  if (auto ticket = read_ticket(text)) return std::move(*ticket);
  if (!text.contains(ticket_prefix)) {
    throw BadInput("{} is not a ticket; `potluck invite` prints one, which starts with {}", cited(text), ticket_prefix);
  }
  throw BadInput("the ticket is cut short or mistyped; copy it again, whole");
}

}  // namespace

int up(const Options& options) {
  const Home home(options.home);
  if (options.foreground) return stay_in_foreground(home, options.settings);
  const Start start = ensure_node(home, options.settings);
  Client client(home);
  constexpr std::array<std::string_view, 3> outcomes{"is up already", "is up", "has restarted with its new settings"};
  report_node(client, options, outcomes.at(std::to_underlying(start)));
  return success;
}

int down(const Options& options) {
  const Home home(options.home);
  if (!home.connect_to_node()) {
    say("no node is running");
    return success;
  }
  const std::vector<JobStatus> unfinished = Client(home).stop_node(options.at_once);
  say(unfinished.empty() ? "the node has stopped"
                         : sprint("the node has stopped; with no other keeper, {} will resume at the next `potluck up`",
                                  counted(unfinished.size(), "unfinished job")));
  return success;
}

int invite(const Options& options) {
  constexpr std::uint32_t most_uses = 100'000;
  if (options.role != "member" && options.role != "admin") {
    throw BadInput("--role must be member or admin, not {}", cited(options.role));
  }
  const request::Invite request{options.role == "admin" ? Role::admin : Role::member,
                                parse_count(options.uses, "--uses", 1, most_uses),
                                config::parse_period(options.expires, "--expires")};
  const Home home(options.home);
  ensure_node(home);
  print(write_ticket(Client(home).ask<Ticket>(request)) + "\n");
  if (progress_is_visible()) {
    say(sprint(
        "on the other machine, run `potluck join` with this ticket. It is good for {} within {}, while this node is up",
        counted(request.uses, "use"), options.expires));
  }
  return success;
}

int join_pool(const Options& options) {
  const Ticket ticket = parse_ticket(join(options.ticket, ""));
  const Home home(options.home);
  const Start start = ensure_node(home, options.settings);
  Client client(home);
  try {
    client.ask<Done>(request::Join{ticket});
  } catch (const std::runtime_error&) {
    if (start == Start::started) client.stop_node(true);
    throw;
  }
  report_node(client, options, "is in the pool");
  if (!options.foreground) return success;
  flush();
  client.stop_node(false);
  return stay_in_foreground(home, {});
}

int nodes(const Options& options) {
  const Home home(options.home);
  std::vector<NodeStatus> found = Client(home).ask<Survey>(request::ListNodes{}).nodes;
  // n2 comes before n10.
  std::ranges::sort(found, [](const NodeStatus& one, const NodeStatus& other) {
    const int order = strverscmp(one.profile.name.c_str(), other.profile.name.c_str());
    return order != 0 ? order < 0 : one.id < other.id;
  });
  if (options.json) {
    print(to_json(found));
    return success;
  }
  std::vector<std::vector<std::string>> rows{
      {"NAME", "ID", "ROLE", "CLUSTER", "STATE", "SLOTS", "RUNNING", "QUEUED", "ADDRESS"}};
  for (const NodeStatus& node : found) {
    const Profile& profile = node.profile;
    rows.push_back({profile.name, to_string(node.id).substr(0, 8), std::string(to_string(node.role)),
                    profile.cluster.empty() ? "-" : profile.cluster, node.gone ? "gone" : "up",
                    sprint("{}{}", profile.slots, profile.takes_guests ? "" : " (own jobs only)"),
                    std::to_string(node.load.running), std::to_string(node.load.surplus), addresses_of(profile)});
  }
  print_table(rows);
  return success;
}

}  // namespace potluck::cli
