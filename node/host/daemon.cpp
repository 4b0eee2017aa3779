#include "node/host/daemon.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "balancing/policies.hpp"
#include "config/bad_input.hpp"
#include "node/host/addresses.hpp"
#include "node/host/disk.hpp"
#include "node/host/runners.hpp"
#include "protocol/codec.hpp"

namespace potluck::host {
namespace {

constexpr std::uint16_t usual_port = 7656;
constexpr Duration longest_introduction = 1s;
constexpr ClientId no_client{0};

sodium::Key load_seed(const Home& home) {
  if (!std::filesystem::exists(home.key_file())) replace_file(home.key_file(), sodium::random_key().view());
  Bytes stored = read_file(home.key_file()).value_or("");
  if (stored.size() != sizeof(sodium::Key)) throw std::runtime_error(sprint("{} is damaged", cited(home.key_file())));
  const sodium::Key seed(stored);
  sodium::wipe(stored.data(), stored.size());
  return seed;
}

std::uint32_t slot_count(const config::Settings& settings) { return settings.slots.value_or(core_count()); }

Profile profile_from(const config::Settings& settings, bool confined) {
  utsname machine{};
  uname(&machine);
  Profile profile{.name = settings.name.empty() ? machine.nodename : settings.name,
                  .cluster = settings.cluster,
                  .labels = settings.labels,
                  .slots = slot_count(settings),
                  .takes_guests = confined || settings.allow_unconfined,
                  .allows_network = settings.allow_network};
  if (label_of(profile, "arch").empty()) profile.labels.push_back({"arch", machine.machine});
  return profile;
}

class Daemon {
 public:
  Daemon(const Home& home, config::SettingsText text, const Log& log)
      : home_(home), log_(log), text_(std::move(text)), settings_(check_settings(text_)), keys_(load_seed(home)) {
    raise_descriptor_limit();  // A lead has a link to every holder.
    if (settings_.listen) announce(network_.listen(*settings_.listen));
    control_ = loop_.accept(home_.listen_for_clients(), [this](Fd socket) { add_client(std::move(socket)); });
    loop_.on_termination([this] { shut_down(); });
    home_.write_settings(text_);
    tell(event::TimePassed{});
  }

  [[nodiscard]] const std::string& disk_warning() const { return disk_.warning(); }

  [[nodiscard]] std::string warning() const {
    if (launcher_.shortfall().empty()) return "";
    return sprint(
        "tasks are only partly confined here ({}), {}", launcher_.shortfall(),
        settings_.allow_unconfined ? "other people's too" : "so this node runs only its own jobs; see docs/sandbox.md");
  }

  // It is ready once the peers that it calls first have answered, since they may turn it away.
  void run(std::function<void()> on_ready) {
    on_ready_ = std::move(on_ready);
    ready_timer_ = loop_.after(longest_introduction, [this] { become_ready(); });
    log_.write(sprint("started as {} ({})", printable(node_.self().profile.name), to_string(node_.self().id)));
    loop_.run();
    log_.write("stopped");
  }

 private:
  // Opened for an `invite` or `join`, and kept only if that succeeds.
  struct FirstPort {
    ClientId client;
    Address bound;
  };

  void become_ready() {
    if (on_ready_) std::exchange(on_ready_, nullptr)();
  }

  EventSink sink() {
    return [this](Event event) { tell(std::move(event)); };
  }

  NodeSetup setup() {
    return {profile_from(settings_, launcher_.shortfall().empty()), balancing::make_policy(settings_.policy).value(),
            sodium::random_number(), std::move(recovered_), settings_.keepers};
  }

  // Events that are ready together share one `settle`.
  void tell(Event event) {
    node_.handle(now(), std::move(event));
    if (!std::exchange(settling_, true)) loop_.post([this] { settle(); });
  }

  void settle() {
    settling_ = false;
    node_.settle(now());
    Effects effects;
    node_.take_effects(effects);
    for (const std::string& line : effects.log) log_.write(line);
    runners_.apply(effects.slots);
    network_.apply(std::move(effects.links));
    disk_.apply(std::move(effects.store));
    disk_.apply(std::move(effects.files));
    for (const ClientReply& reply : effects.replies) answer(reply.client, reply.reply);
    if (on_ready_ && !network_.awaits_an_answer()) become_ready();
    if (effects.exit) loop_.stop();

    if (const auto wake = node_.next_wake(); wake && wake != wake_at_) {
      wake_at_ = wake;
      wake_timer_ = loop_.at(*wake, [this] {
        wake_at_.reset();
        tell(event::TimePassed{});
      });
    }
    watch_idleness();
  }

  void watch_idleness() {
    if (!clients_.empty() || !node_.idle()) {
      idle_timers_.clear();
    } else if (idle_timers_.empty()) {
      idle_timers_.push_back(loop_.after(1s, [this] { disk_.release_memory(); }));
      if (settings_.exit_when_idle)
        idle_timers_.push_back(loop_.after(*settings_.exit_when_idle, [this] { shut_down(); }));
    }
  }

  void shut_down() { tell(event::ClientRequest{no_client, {request::Shutdown{}}}); }

  // Clients

  void add_client(Fd socket) {
    const ClientId client = last_client_ = successor(last_client_);
    const auto on_data = [this, client](std::string_view& received) {
      while (const auto message = take_frame(received)) ask(client, decode<Request>(*message).value_or(Request{}));
    };
    const auto on_closed = [this, client](const std::string&) {
      clients_.erase(client);
      tell(event::ClientGone{client});
    };
    clients_[client] = loop_.stream(std::move(socket), {on_data, on_closed});
  }

  void ask(ClientId client, Request request) {
    const auto* join = std::get_if<request::Join>(&request.body);
    if ((join != nullptr || std::holds_alternative<request::Invite>(request.body)) && !network_.listening() &&
        !settings_.no_listen) {
      try {
        open_first_port(client, join != nullptr && std::ranges::all_of(join->ticket.addresses, is_loopback));
      } catch (const std::runtime_error& error) {
        answer(client, {Refusal{error.what()}});
        return;
      }
    }
    tell(event::ClientRequest{client, std::move(request)});
  }

  void answer(ClientId client, const Reply& reply) {
    if (first_port_ && first_port_->client == client) {
      const FirstPort port = *first_port_;
      first_port_.reset();
      conclude_first_port(port, reply);
    } else {
      send_reply(client, reply);
    }
  }

  void send_reply(ClientId client, const Reply& reply) {
    if (const auto found = clients_.find(client); found != clients_.end()) found->second->write(frame(encode(reply)));
  }

  // Listening

  void announce(const Address& bound) { tell(event::Listening{addresses_to_advertise(bound, settings_.advertise)}); }

  // A pool that lives on loopback needs no port that other machines can reach.
  void open_first_port(ClientId client, bool on_loopback) {
    const std::string host = on_loopback ? "127.0.0.1" : "0.0.0.0";
    Address bound;
    try {
      bound = network_.listen({host, on_loopback ? std::uint16_t{0} : usual_port});
    } catch (const std::runtime_error&) {
      bound = network_.listen({host, 0});
    }
    announce(bound);
    first_port_ = {client, bound};
  }

  void conclude_first_port(const FirstPort& port, const Reply& reply) {
    if (std::holds_alternative<Refusal>(reply.body)) {
      network_.stop_listening();
      tell(event::Listening{});
      send_reply(port.client, reply);
      return;
    }
    log_.write("listening on " + to_string(port.bound));
    text_ = config::merged(text_, {{"listen", {to_string(port.bound)}}});
    settings_writer_ = Loop::worker();
    settings_writer_->submit([this, text = text_, client = port.client, reply] {
      try {
        home_.write_settings(text);
        loop_.post([this, client, reply] { send_reply(client, reply); });
      } catch (...) {
        loop_.post([failure = std::current_exception()] { std::rethrow_exception(failure); });
      }
    });
  }

  const Home& home_;
  const Log& log_;
  config::SettingsText text_;
  config::Settings settings_;
  sodium::Keys keys_;
  Loop loop_;
  Disk disk_{loop_, home_, log_, sink()};
  Recovered recovered_ = disk_.recover();
  Launcher launcher_{home_.path(), slot_count(settings_), settings_.expose};
  Passports passports_;
  Node node_{now(), keys_, passports_, setup()};
  Network network_{loop_, node_, keys_.exchange(), log_, sink()};
  Runners runners_{loop_, launcher_, node_.self().profile.slots, sink()};

  ActivityPtr control_;
  std::map<ClientId, StreamPtr> clients_;
  ClientId last_client_ = no_client;
  std::optional<FirstPort> first_port_;
  std::function<void()> on_ready_;
  ActivityPtr ready_timer_;
  bool settling_ = false;
  std::optional<Instant> wake_at_;
  ActivityPtr wake_timer_;
  std::vector<ActivityPtr> idle_timers_;
  std::unique_ptr<Worker> settings_writer_;
};

// Names the running node, for as long as there is one.
class PidFile {
 public:
  explicit PidFile(std::string path) : path_(std::move(path)) { replace_file(path_, sprint("{}\n", getpid())); }
  PidFile(const PidFile&) = delete;
  PidFile& operator=(const PidFile&) = delete;
  ~PidFile() { unlink(path_.c_str()); }

 private:
  std::string path_;
};

}  // namespace

config::Settings check_settings(const config::SettingsText& text) {
  config::Settings settings = config::parse_settings(text);
  if (const auto policy = balancing::make_policy(settings.policy); !policy) throw BadInput("{}", policy.error());
  for (const std::string& directory : settings.expose) {
    if (std::error_code error; !std::filesystem::is_directory(directory, error)) {
      throw BadInput("cannot expose {}: there is no such directory; name another, or none with --expose ''",
                     cited(directory));
    }
  }
  return settings;
}

void run_daemon(const Home& home, const config::SettingsText& settings, bool log_to_stderr,
                const std::function<void(const std::string&)>& on_ready) {
  home.create();
  const Fd lock = home.lock(Home::Lock::running, 3s);
  if (!lock)
    throw std::runtime_error(
        sprint("a node is running in {} already; stop it with `potluck down`", cited(home.path())));
  const PidFile pid_file(home.pid_file());
  const Log log(home.log_file(), log_to_stderr);
  try {
    Daemon daemon(home, settings, log);
    if (!daemon.warning().empty()) log.write(daemon.warning());
    daemon.run([&] {
      const bool both = !daemon.warning().empty() && !daemon.disk_warning().empty();
      on_ready(daemon.disk_warning() + (both ? ". Also, " : "") + daemon.warning());
    });
  } catch (const std::exception& error) {
    log.write(sprint("stopped: {}", error.what()));
    throw;
  }
}

}  // namespace potluck::host
