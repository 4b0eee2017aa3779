// The event loop, over Boost.Asio, which only loop.cpp includes. Every callback runs on the loop's thread.
#pragma once

#include <expected>
#include <functional>
#include <memory>

#include "node/host/posix.hpp"
#include "protocol/member.hpp"

namespace potluck::host {

// Destroying one of these cancels what it stands for, and no callback of it runs afterwards.
class Activity {
 public:
  virtual ~Activity() = default;
};
using ActivityPtr = std::unique_ptr<Activity>;

class Stream : public Activity {
 public:
  struct Handlers {
    // Takes what it can use off the front. The rest comes again, with more.
    std::function<void(std::string_view& received)> on_data;
    std::function<void(const std::string& reason)> on_closed;
    std::function<void()> on_drained;  // All that had to wait has been sent. May be empty.
  };

  virtual void write(std::string_view bytes) = 0;
  [[nodiscard]] virtual std::size_t unsent() const = 0;

  // The other end reads the end of the stream once all has been sent.
  virtual void finish_writing() = 0;
};
using StreamPtr = std::unique_ptr<Stream>;

// A thread for work that may block. Jobs run in order; destruction waits for them.
class Worker {
 public:
  virtual ~Worker() = default;
  virtual void submit(std::move_only_function<void()> job) = 0;
};

class Loop {
 public:
  using Connected = std::expected<Fd, std::string>;

  Loop();
  ~Loop();

  // Returns after `stop`, or throws what a callback threw.
  void run();
  void stop();

  // From any thread.
  void post(std::move_only_function<void()> action);

  // Timers stand still while the machine is suspended, and are then late by as much.
  [[nodiscard]] ActivityPtr at(Instant when, std::function<void()> action);
  [[nodiscard]] ActivityPtr after(Duration delay, std::function<void()> action);
  [[nodiscard]] StreamPtr stream(Fd socket, Stream::Handlers handlers);
  [[nodiscard]] ActivityPtr accept(Fd listener, std::function<void(Fd)> on_accepted);
  [[nodiscard]] ActivityPtr connect(const Address& address, std::function<void(Connected)> on_done);
  void on_termination(std::function<void()> action);  // SIGTERM, SIGINT or SIGHUP, once.

  // Throws if the address cannot be had.
  Fd listen(const Address& address);
  static std::unique_ptr<Worker> worker();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace potluck::host
