// Plays a scenario on a stage: forms the pool, submits the jobs as their users would, and decides when
// the run is over. The stage tells it what it sees.
#pragma once

#include <map>

#include "testbed/model/referee.hpp"
#include "testbed/model/weather.hpp"

namespace potluck::testbed {

// What a scenario's tasks run, with the size of their output file as its argument.
inline constexpr std::string_view task_program = "potluck-task";

struct RunProgress {
  std::optional<Duration> elapsed;  // Since the start. None during the warm-up.
  std::uint64_t results = 0;
  std::uint64_t tasks = 0;
  double fraction = 0;
};
using OnProgress = std::function<void(const RunProgress&)>;

class Director {
 public:
  // The run is given up once nothing has happened for `patience`, and nothing is going to.
  Director(
      const Scenario& scenario, World& world, Stage& stage, Duration patience, std::function<void()> on_over = [] {});

  void begin();
  [[nodiscard]] bool over() const { return over_; }
  void conclude();

  [[nodiscard]] Referee& referee() { return referee_; }
  [[nodiscard]] std::optional<NodeIndex> node_called(const std::string& name) const;
  [[nodiscard]] std::optional<JobIndex> index_of(JobId job) const;
  [[nodiscard]] RunProgress progress() const;

  // From the stage.
  void on_result(JobId job, const Result& result, std::string_view output);
  void on_kept(JobId job, NodeIndex node);
  void on_ending(const JobStatus& status, std::size_t stored);  // With how many results that ledger has.
  void on_log_line(NodeIndex node, std::string_view line);

 private:
  using Presence = bool (Weather::*)(NodeIndex) const;

  void enrol(NodeIndex node, const Ticket& ticket);
  void on_enrolled();
  void start();

  void release_due_jobs();
  void release(JobIndex job);
  void submit(JobIndex job);
  void on_submitted(JobIndex job, const Reply& reply);
  [[nodiscard]] std::optional<NodeIndex> pick_origin(const JobRecord& job) const;
  [[nodiscard]] std::optional<JobIndex> current(JobId job) const;

  void watch_for_stall();
  [[nodiscard]] bool has_hope() const;
  [[nodiscard]] std::string excuse_for(const JobRecord& job, Presence there = &Weather::is_up) const;
  [[nodiscard]] bool all_excused() const;
  void give_up();
  void finish();
  void note_what_never_came();

  const Scenario& scenario_;
  World& world_;
  History& history_;
  Stage& stage_;
  Duration patience_;
  std::function<void()> on_over_;
  Referee referee_{world_};
  Weather weather_{scenario_, world_, stage_};

  std::map<std::string, NodeIndex> names_;
  Lookup<JobId, JobIndex> indices_;
  Random ids_;
  std::vector<JobIndex> to_release_;  // Those without parents, the earliest last.
  std::vector<JobIndex> homeless_;    // No node is up to take them.
  std::size_t enrolled_ = 0;
  std::size_t unfinished_;
  std::uint64_t results_ = 0;
  Instant began_{};
  Instant last_news_{};
  bool had_to_wait_ = false;
  bool started_ = false;
  bool over_ = false;
};

}  // namespace potluck::testbed
