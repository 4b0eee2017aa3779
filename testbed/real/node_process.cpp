#include "testbed/real/node_process.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "node/host/log.hpp"
#include "protocol/codec.hpp"

namespace potluck::testbed {

void run_tied(std::span<const std::string> words) {
  host::check(prctl(PR_SET_PDEATHSIG, SIGKILL), "tie a node to the testbed");
  if (std::to_string(getppid()) != words.front()) _exit(1);  // Too late.
  setsid();                                                  // Ctrl-C is for the testbed to deal with.
  execv(words[1].c_str(), host::pointers_to(words.subspan(1)).data());
  host::fail("run", words[1]);
}

NodeProcess::NodeProcess(Clockwork& clockwork, const host::Home& home, const std::vector<std::string>& options,
                         Handlers handlers)
    : clockwork_(clockwork), home_(home), handlers_(std::move(handlers)) {
  auto [ours, theirs] = host::make_socket_pair(SOCK_STREAM);
  Invocation invocation{.words = {"/proc/self/exe", std::string(tied_command), std::to_string(getpid()),
                                  sibling_program("potluck"), "--home", home.path(), "up", "--foreground"},
                        .error_stream = theirs.get()};
  invocation.words.insert(invocation.words.end(), options.begin(), options.end());
  process_.emplace(invocation);
  const auto on_closed = [this](const std::string& /*reason*/) {
    clockwork_.tick();
    std::exchange(handlers_.on_exit, nullptr)(std::exchange(last_line_, {}));  // It may destroy this.
  };
  log_ = clockwork.loop().stream(std::move(ours),
                                 {[this](std::string_view& received) { on_output(received); }, on_closed});
}

void NodeProcess::signal(int number) const {
  if (process_) kill(process_->pid(), number);
}

void NodeProcess::on_output(std::string_view& received) {
  clockwork_.tick();
  for (std::size_t end = 0; (end = received.find('\n')) != std::string_view::npos; received.remove_prefix(end + 1)) {
    last_line_ = host::Log::without_time(received.substr(0, end));
    if (last_line_.starts_with("started as ") && process_) {
      sockets_.emplace(process_->pid());
      for (auto call = calls_.begin(); call != calls_.end();) place((call++)->first);
    }
    handlers_.on_log_line(last_line_);
  }
}

void NodeProcess::ask(const Request& request, Stage::OnReply on_reply) {
  calls_[++last_call_] = {host::frame(encode(request)), std::move(on_reply)};
  if (sockets_) place(last_call_);
}

void NodeProcess::place(std::uint64_t id) {
  host::Fd socket = home_.connect_to_node();
  if (!socket) return;  // It is exiting, and its requests will be abandoned.
  const auto on_data = [this, id](std::string_view& received) {
    if (const auto reply = host::take_frame(received)) conclude(id, decode<Reply>(*reply).value_or(Reply{}));
  };
  Call& call = calls_.at(id);
  call.stream =
      clockwork_.loop().stream(std::move(socket), {on_data, [this, id](const std::string&) { conclude(id, {}); }});
  call.stream->write(std::exchange(call.request, {}));
}

void NodeProcess::conclude(std::uint64_t id, Reply reply) {
  clockwork_.tick();
  calls_.extract(id).mapped().on_reply(std::move(reply));
}

std::vector<Stage::OnReply> NodeProcess::abandon_requests() {
  std::vector<Stage::OnReply> open;
  for (auto& [id, call] : std::exchange(calls_, {})) open.push_back(std::move(call.on_reply));
  return open;
}

}  // namespace potluck::testbed
