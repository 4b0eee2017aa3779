#include "testbed/real/real_run.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "config/bad_input.hpp"
#include "node/host/folder.hpp"
#include "protocol/limits.hpp"
#include "testbed/real/node_process.hpp"
#include "testbed/real/proxies.hpp"
#include "testbed/real/tasks.hpp"

// NOLINTBEGIN(misc-no-recursion): these call each other back through the loop, never nested.
namespace potluck::testbed {
namespace {

constexpr Duration real_patience = 150s;  // Beyond the longest that a node waits for a peer, or before it redials.
constexpr Duration watching_interval = 50ms;
constexpr Duration following_patience = 10s;
constexpr Duration following_retry = 100ms;

// Under /tmp, whatever TMPDIR says: only there does the sandbox let a task reach a socket that is exposed to it.
class Scratch {
 public:
  Scratch() {
    if (mkdtemp(path_.data()) == nullptr) host::fail("make a directory in", "/tmp");
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  // The killed nodes' runners may still be clearing up after themselves.
  ~Scratch() {
    for (int tries = 0; tries < 250 && !host::try_to_remove(AT_FDCWD, path_); ++tries)
      std::this_thread::sleep_for(20ms);
  }

  [[nodiscard]] std::string path(std::string_view name) const { return sprint("{}/{}", path_, name); }

 private:
  std::string path_ = "/tmp/potluck-testbed-XXXXXX";
};

class RealRun final : public Stage {
 public:
  RealRun(const Scenario& scenario, std::uint64_t seed)
      : scenario_(scenario), world_(host::now(), scenario.network, draw_history(scenario, seed)) {
    world_.history.real = true;
    for (const Seat& seat : scenario.nodes) {
      world_.paths.add_node(seat.cluster);
      nodes_.push_back({host::Home(scratch_.path(sprint("n{}", nodes_.size() + 1)))});
    }
  }

  ~RealRun() override {
    for (const RealNode& node : nodes_) {
      if (node.process) node.process->signal(SIGKILL);  // All at once, before each is waited for.
    }
  }

  History run(const OnProgress& on_progress) && {
    clockwork_.tick();
    director_.begin();
    watch(on_progress);
    loop_.run();
    for (const auto& [job, moves] : migrations_) world_.history.tasks_migrated += moves;
    director_.conclude();
    return std::move(world_.history);
  }

  void bring_up(NodeIndex index) override {
    RealNode& node = nodes_[index];
    if (node.state == State::leaving) end(index);
    if (node.state == State::asleep) node.process->signal(SIGCONT);
    if (node.state == State::down) start(index);
    node.state = State::running;
    world_.paths.set_silent(index, false);
  }

  void take_down(NodeIndex index, Departure how) override {
    RealNode& node = nodes_[index];
    if (how == Departure::vanish || how == Departure::sleep) world_.paths.set_silent(index, true);
    if (node.state == State::down) return;
    if (how == Departure::crash || how == Departure::vanish) {
      end(index);
    } else {
      node.state = how == Departure::sleep ? State::asleep : State::leaving;
      node.process->signal(how == Departure::sleep ? SIGSTOP : SIGTERM);
    }
  }

  void set_hardware(NodeIndex /*node*/, const Hardware& /*hardware*/) override {
  }  // The machine's own disk and clock serve.

  void ask(NodeIndex node, Request::Body request, OnReply on_reply) override {
    if (nodes_[node].state != State::running) {
      on_reply({});
      return;
    }
    const bool submits = std::holds_alternative<request::Submit>(request);
    nodes_[node].process->ask({std::move(request)}, [this, node, submits, on_reply = std::move(on_reply)](Reply reply) {
      if (const auto* job = std::get_if<JobStatus>(&reply.body); job != nullptr && submits) follow(node, job->id, {});
      on_reply(std::move(reply));
    });
  }

  Content place_input(NodeIndex node, JobId job, std::uint64_t bytes) override {
    const host::Fd folders = host::open_directory(AT_FDCWD, nodes_[node].home.folders());
    host::ContentWriter writer({folders.get(), job}, limits::inline_bytes);
    const Bytes zeros(limits::chunk_bytes, '\0');
    while (writer.size() < bytes) writer.append(std::string_view(zeros).substr(0, bytes - writer.size()));
    return writer.finish();
  }

 private:
  enum class State : std::uint8_t { down, running, asleep, leaving };

  struct RealNode {
    host::Home home;
    std::unique_ptr<NodeProcess> process;
    State state = State::down;
  };

  void watch(const OnProgress& on_progress) {
    if (!director_.over()) world_.agenda.after(watching_interval, [this, &on_progress] { watch(on_progress); });
    on_progress(director_.progress());
  }

  void start(NodeIndex index) {
    const NodeRecord& record = world_.history.nodes[index];
    const std::vector<std::string> options{"--listen=" + to_string(proxies_.hidden(index)),
                                           "--advertise=" + to_string(proxies_.advertised(index)),
                                           "--name=" + record.name,
                                           "--cluster=" + record.cluster,
                                           "--slots=" + std::to_string(record.slots),
                                           "--policy=" + scenario_.policy_of(index),
                                           "--keepers=" + std::to_string(scenario_.keepers),
                                           "--expose=" + scratch_.path("stage")};
    nodes_[index].process = std::make_unique<NodeProcess>(
        clockwork_, nodes_[index].home, options,
        NodeProcess::Handlers{[this, index](std::string_view line) { on_log_line(index, line); },
                              [this, index](const std::string& last_words) { on_exit(index, last_words); }});
  }

  void end(NodeIndex index) {
    RealNode& node = nodes_[index];
    const std::vector<OnReply> open = node.process->abandon_requests();
    world_.processors.kill_all(index);
    node.process.reset();
    node.state = State::down;
    for (const OnReply& on_reply : open) on_reply({});
  }

  void on_log_line(NodeIndex node, std::string_view line) {
    if (line.starts_with("tasks are only partly confined")) {
      throw std::runtime_error(sprint("--real needs the whole sandbox, but {}", line));
    }
    director_.on_log_line(node, line);
  }

  void on_exit(NodeIndex index, const std::string& last_words) {
    if (nodes_[index].state != State::leaving) {
      throw std::runtime_error(
          sprint("{} stopped by itself: {}", world_.history.nodes[index].name, printable(last_words)));
    }
    end(index);
  }

  // As `potluck wait` does, at the first node from `node` on that is running.
  void follow(NodeIndex node, JobId job, Editions taken) {
    for (std::size_t step = 0; step < nodes_.size() && nodes_[node].state != State::running; ++step) {
      node = static_cast<NodeIndex>((node + 1) % nodes_.size());
    }
    const request::Follow request{.job = job, .limit = limits::tasks, .patience = following_patience, .taken = taken};
    ask(node, request, [this, node, job, taken = std::move(taken)](const Reply& reply) mutable {
      const auto* refusal = std::get_if<Refusal>(&reply.body);
      const auto* progress = std::get_if<Progress>(&reply.body);
      if (refusal != nullptr && !refusal->passing) {
        director_.referee().blow(guarantee::survival, "of a job that it acknowledged, a node says: " + refusal->reason);
      } else if (progress == nullptr) {
        const auto next = static_cast<NodeIndex>((node + 1) % nodes_.size());
        world_.agenda.after(following_retry, [this, next, job, taken] { follow(next, job, taken); });
      } else if (take(*progress, taken)) {
        director_.on_ending(progress->status, taken.from(Grade::succeeded).size());
      } else {
        follow(node, job, std::move(taken));
      }
    });
  }

  // True if that was the last of the job.
  bool take(const Progress& progress, Editions& taken) {
    const JobId job = progress.status.id;
    for (const std::string& name : progress.status.keepers) {
      if (const auto keeper = director_.node_called(name)) director_.on_kept(job, *keeper);
    }
    for (const Result& result : progress.results) {
      director_.on_result(job, result, output_of(job, result));
      taken.put(result.task, result.stamp);
    }
    migrations_[job] = progress.status.measures.migrations;
    return progress.status.over() && !progress.more;
  }

  // How a result's file begins in the first folder that has it. Empty if none does.
  [[nodiscard]] Bytes output_of(JobId job, const Result& result) const {
    if (result.files.empty()) return "";
    const Content& content = result.files.front().content;
    if (!content.stored) return content.bytes;
    for (const RealNode& node : nodes_) {
      try {
        const host::Fd folders = host::open_directory(AT_FDCWD, node.home.folders());
        Bytes head(64, '\0');
        host::check(read(host::Folder(folders.get(), job).open(content.hash).get(), head.data(), head.size()), "read");
        return head;
      } catch (const std::system_error&) {
        continue;
      }
    }
    return "";
  }

  // Whoever called last is the likeliest to call again.
  std::optional<NodeIndex> find_caller(std::uint64_t inode) {
    for (std::size_t step = 0; step < nodes_.size(); ++step) {
      const auto index = static_cast<NodeIndex>((last_caller_ + step) % nodes_.size());
      if (nodes_[index].process && nodes_[index].process->has_socket(inode)) return last_caller_ = index;
    }
    return std::nullopt;
  }

  const Scenario& scenario_;
  Scratch scratch_;
  host::Loop loop_;
  World world_;
  Clockwork clockwork_{loop_, world_.agenda};
  Director director_{scenario_, world_, *this, real_patience, [this] { loop_.stop(); }};
  Proxies proxies_{world_, clockwork_, [this](std::uint64_t inode) { return find_caller(inode); }};
  TaskServer tasks_{world_, clockwork_, director_, scratch_.path("stage")};
  std::deque<RealNode> nodes_;
  std::map<JobId, std::uint64_t> migrations_;  // As each job's lead counts them.
  NodeIndex last_caller_ = 0;
};

}  // namespace

void check_playable(const Scenario& scenario) {
  if (scenario.nodes.size() > most_real_nodes) {
    throw BadInput("--real takes up to {} nodes, not {}; simulate, or ask for fewer", most_real_nodes,
                   scenario.nodes.size());
  }
  for (const Fault& fault : scenario.faults) {
    if (std::holds_alternative<Fault::SlowDisk>(fault.kind) || std::holds_alternative<Fault::FullDisk>(fault.kind) ||
        std::holds_alternative<Fault::ClockJump>(fault.kind)) {
      throw BadInput("{}: `{}` can only be simulated, since real nodes share this machine's disk and clock",
                     fault.source, name_of(fault));
    }
  }
}

History play_for_real(const Scenario& scenario, std::uint64_t seed, const OnProgress& on_progress) {
  check_playable(scenario);
  host::raise_descriptor_limit();
  return RealRun(scenario, seed).run(on_progress);
}

}  // namespace potluck::testbed
// NOLINTEND(misc-no-recursion)
