#include "node/host/loop.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <sys/socket.h>

#include "protocol/limits.hpp"
#include "protocol/text.hpp"

namespace potluck::host {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using Descriptor = asio::posix::stream_descriptor;
using Error = boost::system::error_code;
using ReadBuffer = std::array<char, 256 * limits::kib>;

// Pending operations hold the state weakly, so that its one owner decides when everything ends.
template <class Shared, class Interface = Activity>
class Owner : public Interface {
 public:
  explicit Owner(std::shared_ptr<Shared> owned) : shared(std::move(owned)) {}
  ~Owner() override { shared->cancelled = true; }
  std::shared_ptr<Shared> shared;
};

struct Cancellable : std::enable_shared_from_this<Cancellable> {
  bool cancelled = false;

  template <class Action>
  auto unless_cancelled(Action action) {
    return [weak = weak_from_this(), action = std::move(action)](const auto&... outcome) {
      const auto alive = weak.lock();
      if (alive && !alive->cancelled) action(outcome...);
    };
  }
};

struct Alarm : Cancellable {
  explicit Alarm(asio::io_context& context) : timer(context) {}
  asio::steady_timer timer;
};

// Each wait is begun by the end of the one before, which is no recursion.
// NOLINTBEGIN(misc-no-recursion)

// Waits for readiness and then reads into a buffer that all share, so that an idle stream holds no memory.
struct Connection : Cancellable {
  Connection(asio::io_context& context, Fd fd, Stream::Handlers its_handlers, ReadBuffer& shared_buffer)
      : socket(context, fd.release()), handlers(std::move(its_handlers)), buffer(shared_buffer) {}

  void await_data() {
    socket.async_wait(Descriptor::wait_read, unless_cancelled([this](const Error&) { read(); }));
  }

  void read() {
    const ssize_t size = recv(socket.native_handle(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) {
      handlers.on_closed(size == 0 ? "it closed the connection" : std::generic_category().message(errno));
      return;
    }
    std::string_view received(buffer.data(), std::max<ssize_t>(size, 0));
    const bool continues = !leftover.empty();
    if (continues) received = leftover.append(received);
    const std::size_t before = received.size();
    handlers.on_data(received);
    if (!continues || received.size() < before) Bytes(received).swap(leftover);
    if (!cancelled) await_data();
  }

  void write(std::string_view bytes) {
    if (!unsent.empty()) {
      unsent += bytes;
      return;
    }
    unsent = bytes.substr(send_some(bytes));
    if (!unsent.empty()) await_room();
  }

  // After an error the bytes count as sent: the reading side reports it.
  std::size_t send_some(std::string_view bytes) {
    const ssize_t size = send(socket.native_handle(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size >= 0) return size;
    return errno == EAGAIN || errno == EINTR ? 0 : bytes.size();
  }

  void await_room() {
    socket.async_wait(Descriptor::wait_write, unless_cancelled([this](const Error&) { write_more(); }));
  }

  void write_more() {
    sent += send_some(std::string_view(unsent).substr(sent));
    if (sent > unsent.size() / 2) Bytes(unsent, std::exchange(sent, 0)).swap(unsent);
    if (!unsent.empty()) {
      await_room();
    } else if (finishing) {
      finish();
    } else if (handlers.on_drained) {
      handlers.on_drained();
    }
  }

  void finish() {
    finishing = true;
    if (unsent.empty()) shutdown(socket.native_handle(), SHUT_WR);
  }

  Descriptor socket;
  Stream::Handlers handlers;
  ReadBuffer& buffer;
  Bytes leftover;
  Bytes unsent;
  std::size_t sent = 0;  // Of `unsent`.
  bool finishing = false;
};

struct Listener : Cancellable {
  Listener(asio::io_context& context, Fd fd, std::function<void(Fd)> action)
      : socket(context, fd.release()), pause(context), on_accepted(std::move(action)) {
    socket.non_blocking(true);
  }

  void accept() {
    const auto again = unless_cancelled([this](const Error&) { accept(); });
    Fd accepted(accept4(socket.native_handle(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!accepted && errno != EAGAIN) {  // Out of descriptors, most likely.
      pause.expires_after(50ms);
      pause.async_wait(again);
      return;
    }
    socket.async_wait(Descriptor::wait_read, again);
    if (accepted) on_accepted(std::move(accepted));
  }

  Descriptor socket;
  asio::steady_timer pause;
  std::function<void(Fd)> on_accepted;
};

// NOLINTEND(misc-no-recursion)

class SocketStream final : public Owner<Connection, Stream> {
 public:
  using Owner::Owner;
  void write(std::string_view bytes) override { shared->write(bytes); }
  [[nodiscard]] std::size_t unsent() const override { return shared->unsent.size() - shared->sent; }
  void finish_writing() override { shared->finish(); }
};

struct Dialler : Cancellable {
  Dialler(asio::io_context& context, std::function<void(Loop::Connected)> action)
      : resolver(context), socket(context), on_done(std::move(action)) {}

  void dial(const Address& address) {
    // An address in digits must not wait behind a name that the DNS is slow to resolve.
    Error not_numeric;
    const auto numeric = asio::ip::make_address(address.host, not_numeric);
    if (!not_numeric) {
      endpoints = {{numeric, address.port}};
      try_next({});
      return;
    }
    resolver.async_resolve(address.host, std::to_string(address.port),
                           unless_cancelled([this](const Error& error, const tcp::resolver::results_type& found) {
                             endpoints.assign(found.begin(), found.end());
                             try_next(error);
                           }));
  }

  void try_next(const Error& last_error) {  // NOLINT(misc-no-recursion): called back, never nested.
    if (endpoints.empty()) {
      on_done(std::unexpected(last_error.message()));
      return;
    }
    socket = tcp::socket(socket.get_executor());
    socket.async_connect(endpoints.front(), unless_cancelled([this](const Error& error) {  // NOLINT(misc-no-recursion)
                           error ? try_next(error) : on_done(Fd(socket.release()));
                         }));
    endpoints.erase(endpoints.begin());
  }

  tcp::resolver resolver;
  tcp::socket socket;
  std::vector<tcp::endpoint> endpoints;
  std::function<void(Loop::Connected)> on_done;
};

class PoolWorker final : public Worker {
 public:
  ~PoolWorker() override { thread_.join(); }
  void submit(std::move_only_function<void()> job) override { asio::post(thread_, std::move(job)); }

 private:
  asio::thread_pool thread_{1};
};

}  // namespace

struct Loop::State {
  asio::io_context context{1};
  asio::signal_set signals{context};
  std::unique_ptr<ReadBuffer> buffer = std::make_unique_for_overwrite<ReadBuffer>();
};

Loop::Loop() : state_(std::make_unique<State>()) {}
Loop::~Loop() = default;

void Loop::run() {
  state_->context.restart();
  state_->context.run();
}

void Loop::stop() { state_->context.stop(); }
void Loop::post(std::move_only_function<void()> action) { asio::post(state_->context, std::move(action)); }

ActivityPtr Loop::after(Duration delay, std::function<void()> action) {
  const auto alarm = std::make_shared<Alarm>(state_->context);
  alarm->timer.expires_after(delay);
  alarm->timer.async_wait(alarm->unless_cancelled([action = std::move(action)](const Error&) { action(); }));
  return std::make_unique<Owner<Alarm>>(alarm);
}

ActivityPtr Loop::at(Instant when, std::function<void()> action) {
  const Instant present = now().instant;
  return after(std::max(when, present) - present, std::move(action));
}

StreamPtr Loop::stream(Fd socket, Stream::Handlers handlers) {
  const auto connection =
      std::make_shared<Connection>(state_->context, std::move(socket), std::move(handlers), *state_->buffer);
  connection->await_data();
  return std::make_unique<SocketStream>(connection);
}

ActivityPtr Loop::accept(Fd listener, std::function<void(Fd)> on_accepted) {
  const auto state = std::make_shared<Listener>(state_->context, std::move(listener), std::move(on_accepted));
  post(state->unless_cancelled([raw = state.get()] { raw->accept(); }));
  return std::make_unique<Owner<Listener>>(state);
}

ActivityPtr Loop::connect(const Address& address, std::function<void(Connected)> on_done) {
  const auto dialler = std::make_shared<Dialler>(state_->context, std::move(on_done));
  dialler->dial(address);
  return std::make_unique<Owner<Dialler>>(dialler);
}

void Loop::on_termination(std::function<void()> action) {
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) state_->signals.add(signal);
  state_->signals.async_wait([this, action = std::move(action)](const Error& error, int /*signal*/) {
    if (error) return;
    state_->signals.clear();  // A second signal ends the process at once.
    action();
  });
}

Fd Loop::listen(const Address& address) {
  try {
    const auto found =
        tcp::resolver(state_->context).resolve(address.host, std::to_string(address.port), tcp::resolver::passive);
    return Fd(tcp::acceptor(state_->context, *found.begin()).release());
  } catch (const boost::system::system_error& error) {
    throw std::runtime_error(sprint("cannot listen on {}: {}; choose another address with --listen HOST:PORT",
                                    to_string(address), error.code().message()));
  }
}

std::unique_ptr<Worker> Loop::worker() { return std::make_unique<PoolWorker>(); }

}  // namespace potluck::host
