#include "node/cli/client.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "config/bad_input.hpp"
#include "node/cli/terminal.hpp"
#include "node/host/daemon.hpp"
#include "protocol/codec.hpp"
#include "protocol/units.hpp"

namespace potluck::cli {
namespace {

using host::Home;

// The first byte of what a starting node tells the command that started it.
constexpr char ready_mark = '+';
constexpr char failed_mark = '-';

// A node that has just been killed may still take a connection, so only an answer counts.
bool is_answering(const Home& home) {
  try {
    Client(home).ask<Survey>(request::Identify{});
    return true;
  } catch (const NodeGone&) {
    return false;
  }
}

void start_node(const Home& home, const config::SettingsText& settings) {
  host::Pipe report = host::make_pipe();
  std::vector<std::string> arguments{"potluck", std::string(daemon_command), home.path()};
  for (const auto& [key, values] : settings) {
    for (const std::string& value : values) arguments.push_back(sprint("{}={}", key, value));
  }
  host::spawn_self(arguments, report.writer.get());
  report.writer = {};
  const Bytes words = host::read_all(report.reader.get());
  if (words.empty()) throw std::runtime_error(sprint("the node did not start; see {}", cited(home.log_file())));
  if (words.front() == failed_mark) throw std::runtime_error(words.substr(1));
  if (words.size() > 1) say(words.substr(1));
}

}  // namespace

bool Patience::pause() const {
  if (spent() > limit_) return false;
  std::this_thread::sleep_for(std::clamp<Duration>(spent() / 8, 10ms, 1s));
  throw_if_interrupted();
  return true;
}

Client::Client(const Home& home) : home_(home) { connect(); }

void Client::connect() {
  socket_ = home_.connect_to_node();
  if (!socket_) throw NodeGone(sprint("no node is running in {}; start it with `potluck up`", cited(home_.path())));
  // Under the same number, since `folder` has given that out. A node that sets its database aside makes a new one.
  host::Fd folders = host::open_directory(AT_FDCWD, home_.folders());
  if (folders_) {
    host::check(dup3(folders.get(), folders_.get(), O_CLOEXEC), "open", home_.folders());
  } else {
    folders_ = std::move(folders);
  }
}

NodeGone Client::node_gone() const {
  return NodeGone{sprint("the node has stopped; {} may say why", cited(home_.log_file()))};
}

bool Client::is_connected() const {
  pollfd watched{socket_.get(), POLLRDHUP};
  return socket_ && poll(&watched, 1, 0) <= 0;
}

void Client::reconnect() {
  say(sprint("the node has stopped; waiting up to {} for it to start again", potluck::describe(restart_patience)));
  for (const Patience patience(restart_patience); !is_answering(home_);) {
    if (!patience.pause()) throw node_gone();
  }
  try {
    connect();
  } catch (const NodeGone&) {
    return;  // It has stopped once more, as the next request will find.
  }
}

bool Client::await_reply(Duration patience) {
  const Instant deadline = host::now().instant + patience;
  pollfd watched{socket_.get(), POLLIN};
  while (watched.revents == 0 && host::now().instant < deadline) {
    throw_if_interrupted();
    poll(&watched, 1, 250);
  }
  return watched.revents != 0;
}

Reply Client::receive() {
  if (const auto reply = host::receive_frame(socket_.get())) return decode<Reply>(*reply).value_or(Reply{});
  throw node_gone();
}

Reply Client::exchange(const Request& request) {
  if (!socket_ || !host::send_frame(socket_.get(), encode(request))) throw node_gone();
  // Only moving files should take long.
  for (bool remarked = std::holds_alternative<request::Fetch>(request.body); !await_reply(15s); remarked = true) {
    if (remarked) continue;
    say(std::holds_alternative<request::Submit>(request.body)
            ? "still waiting for the job and its files to reach a second keeper"
            : "still waiting for the node to answer; if it is stuck, `potluck down --now` stops it");
  }
  return receive();
}

JobStatus Client::find_job(const std::string& name) {
  const bool latest = name == "last";
  const auto range = latest ? every_job() : jobs_starting_with(name);
  if (!range) throw BadInput("{} is not a job's id; `potluck jobs` lists them", cited(name));
  auto found = ask<Survey>(request::FindJobs{*range, latest ? request::Scope::latest : request::Scope::nearest}).jobs;
  if (found.empty() && latest)
    throw BadInput("this node keeps no job that was submitted at it; `potluck jobs` lists the pool's");
  if (found.empty())
    throw BadInput(
        "no node that is up keeps a job {}: it has been removed, its keepers are all down, or the id is wrong; "
        "`potluck jobs` lists the jobs within reach",
        cited(name));
  if (found.size() > 1) {
    throw BadInput("{} could be {} or {}; type more of the id", cited(name), to_string(found[0].id),
                   to_string(found[1].id));
  }
  return std::move(found.front());
}

JobSpec Client::describe(const JobStatus& job) {
  auto spec = decode<JobSpec>(ask_keeper<Signed>(job, request::Describe{job.id}).body);
  if (!spec || find_flaw(*spec) || task_count(*spec) != job.tasks)
    throw std::runtime_error("the job's description is damaged");
  return std::move(*spec);
}

void Client::fetch(const JobStatus& job, std::vector<Blob> blobs) {
  if (!blobs.empty()) ask<Done>(request::Fetch{job.id, std::move(blobs)}, job.lead);
}

std::vector<JobStatus> Client::stop_node(bool at_once) {
  ucred node{};
  socklen_t size = sizeof node;
  host::check(getsockopt(socket_.get(), SOL_SOCKET, SO_PEERCRED, &node, &size), "identify the node");
  Reply reply;
  try {
    bool waits = host::send_frame(socket_.get(), encode(Request{request::Shutdown{at_once}}));
    for (bool remarked = false; waits && !await_reply(5s); remarked = true) {
      Client prober(home_);
      waits = !at_once && host::send_frame(prober.socket_.get(), encode(Request{request::Identify{}})) &&
              (prober.await_reply(25s) || await_reply(1ms));
      if (waits && !remarked) {
        say("waiting for tasks that cannot be moved, and for other nodes to take over; `potluck down --now` does not");
      }
    }
    if (waits) reply = receive();
  } catch (const NodeGone&) {
    reply = {};
  }
  const auto* unfinished = std::get_if<Survey>(&reply.body);
  // While the lock is held, the pid is still the node's.
  if (!home_.lock(Home::Lock::running, unfinished != nullptr ? 30s : 100ms)) {
    say("the node does not answer, so it is being killed");
    if (node.pid > 0) kill(node.pid, SIGKILL);
    if (!home_.lock(Home::Lock::running, 10s)) throw std::runtime_error("the node cannot be stopped");
  }
  return unfinished != nullptr ? unfinished->jobs : std::vector<JobStatus>{};
}

Start ensure_node(const Home& home, const config::SettingsText& changes) {
  if (changes.empty() && is_answering(home)) return Start::was_running;
  host::check_settings(config::merged(home.read_settings(), changes));
  home.create();
  const host::Fd turn = home.lock(Home::Lock::starting, 2min);
  const config::SettingsText before = home.read_settings();
  const config::SettingsText wanted = config::merged(before, changes);
  if (!is_answering(home)) {
    start_node(home, wanted);
    return Start::started;
  }
  if (wanted == before) return Start::was_running;
  Client(home).stop_node(false);
  try {
    start_node(home, wanted);
  } catch (const std::runtime_error&) {
    start_node(home, before);
    throw;
  }
  return Start::restarted;
}

int run_background_node(std::span<const std::string> arguments) {
  host::Fd report(host::channel_number);
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  config::SettingsText settings;
  for (const std::string& pair : arguments.subspan(1)) {
    settings[pair.substr(0, pair.find('='))].push_back(pair.substr(pair.find('=') + 1));
  }
  const auto tell = [&report](const std::string& words) {
    std::ignore = write(report.get(), words.data(), words.size());  // Whoever started it may have gone.
    report = {};
  };
  try {
    host::run_daemon(Home(arguments.front()), settings, false,
                     [&](const std::string& warning) { tell(ready_mark + warning); });
    return 0;
  } catch (const std::exception& error) {
    tell(failed_mark + std::string(error.what()));
    return 1;
  }
}

}  // namespace potluck::cli
