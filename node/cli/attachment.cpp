#include "node/cli/attachment.hpp"

#include <algorithm>

#include "node/cli/json.hpp"
#include "node/cli/terminal.hpp"
#include "node/cli/wording.hpp"
#include "node/host/task_process.hpp"
#include "protocol/limits.hpp"
#include "protocol/text.hpp"
#include "protocol/units.hpp"

namespace potluck::cli {
namespace {

constexpr Duration progress_interval = 200ms;
constexpr Duration quiet_interval = 2s;
constexpr std::uint32_t troubles_shown = 20;
constexpr std::uint32_t most_remembered = 1U << 24U;  // Beyond that, any second result counts as another attempt's.

// One of a result's streams. Once it is open, it can be printed whatever becomes of the job's folder.
class Printout {
 public:
  Printout(const host::Folder& folder, const Content& content)
      : content_(content), file_(content.stored ? folder.open(content.hash) : host::Fd()) {}

  // Passes on all but the first `skip` bytes.
  void print_from(std::uint64_t skip, void (*sink)(std::string_view)) const {
    const auto pass_on = [&](std::string_view piece) {
      const std::uint64_t skipped = std::min<std::uint64_t>(skip, piece.size());
      skip -= skipped;
      sink(piece.substr(skipped));
    };
    file_ ? host::read_pieces(file_.get(), pass_on) : pass_on(content_.bytes);
  }

 private:
  const Content& content_;
  host::Fd file_;
};

std::uint32_t hash_of_attempt(const Result& result) {
  return static_cast<std::uint32_t>(result.node.low ^ std::to_underlying(result.attempt) ^
                                    static_cast<std::uint64_t>(result.started.time_since_epoch().count()));
}

std::string shipments_in_words(const JobSpec& spec) {
  constexpr std::size_t shown = 3;
  std::vector<std::string> names;
  std::size_t files = 0;
  for (const Shipment& shipment : spec.shipments) {
    files += shipment.files.size() - std::ranges::count(shipment.files, FileKind::directory, &File::kind);
    if (names.size() < shown) names.push_back(printable(shipment.name));
  }
  return sprint("shipped {}: {}{}", counted(files, "file"), join(names, ", "),
                spec.shipments.size() > shown ? ", ..." : "");
}

}  // namespace

Attachment::Attachment(Client& client, const Options& options, const JobSpec& spec, JobStatus job)
    : client_(client),
      options_(options),
      spec_(spec),
      job_(std::move(job)),
      delivery_(spec, client.folder(spec.id), options.into),
      progress_due_(host::now().instant + progress_interval) {
  history_.emplace_back(host::now().instant, job_.ended());
}

int Attachment::follow() {
  const bool shows_progress = progress_is_visible() && !options_.quiet && !spec_.live;
  request_ = {.job = job_.id,
              .order = options_.keep_order ? request::Order::unbroken : request::Order::arrival,
              .limit = limits::tasks,
              .patience = shows_progress ? progress_interval : quiet_interval};
  for (bool more = true; more;) {
    if (!job_.obstacle.empty() && std::exchange(obstacle_, job_.obstacle) != job_.obstacle) {
      say("waiting: " + printable(obstacle_));
    }
    Progress progress = next_progress();
    const bool stuck = job_.over() && progress.status.over() && progress.more && progress.results.empty();
    if (stuck && job_.retried == progress.status.retried) throw std::runtime_error("the job's ledger lacks results");
    job_ = std::move(progress.status);
    print_live(progress.live);
    more = !take_all(progress.results) || progress.more || !job_.over();
    flush();
    if (shows_progress) update_progress();
  }
  show_progress("");
  summarise();
  return job_.state == JobState::succeeded ? success : failure;
}

// Holds out while the node restarts, and for as long as no keeper is within reach.
Progress Attachment::next_progress() {
  std::optional<Patience> patience;
  for (bool told = false;;) {
    try {
      return client_.across_restarts([this] { return read_progress(client_, job_, request_, Contents::all); });
    } catch (const OutOfReach& error) {
      if (!patience) patience.emplace(Duration::max());
      if (patience->spent() > quiet_interval * 4 && !std::exchange(told, true))
        say(sprint("waiting: {}", error.what()));
      patience->pause();
    }
  }
}

// False if the rest must be asked for again: a node that starts clears away the files that it had only borrowed.
bool Attachment::take_all(std::span<const Result> results) {
  try {
    for (const Result& result : results) {
      throw_if_interrupted();
      if (is_new(result)) take(result);
      request_.taken.put(result.task, result.stamp);
    }
    return true;
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::no_such_file_or_directory || client_.is_connected()) throw;
    return false;
  }
}

// Two leads that could not reach each other may each have accepted a result of one task.
bool Attachment::is_new(const Result& result) const {
  const std::uint32_t number = std::to_underlying(result.task);
  return !taken_.contains(result.task) || number >= origins_.size() || origins_[number] != hash_of_attempt(result);
}

void Attachment::remember(const Result& result) {
  taken_.add(result.task);
  const std::uint32_t number = std::to_underlying(result.task);
  if (number >= most_remembered) return;
  if (number >= origins_.size()) origins_.resize(number + 1);
  origins_[number] = hash_of_attempt(result);
}

void Attachment::take(const Result& result) {
  if (taken_.contains(result.task)) {
    say(sprint("{}: the job now has another attempt's result for it, so here it is again",
               task_in_words(spec_, result.task)));
  }
  delivery_.deliver(result);  // First, so that whoever reads the output finds the files.
  print_output(result);
  remember(result);
  delivery_.count(result);
  report_trouble(result);
  task_status_ = result.succeeded() || result.exit_code != 0 ? result.exit_code : failure;
}

void Attachment::print_output(const Result& result) {
  const host::Folder folder = client_.folder(job_.id);
  if (options_.json) {
    print(to_json(result, spec_, folder));
    return;
  }
  const Printout out(folder, result.out);
  const Printout err(folder, result.err);
  if (spec_.live && !seen_.same_attempt(result)) restart_live(result.node, result.attempt);
  out.print_from(seen_.out_offset, print);
  err.print_from(seen_.err_offset, print_error_stream);
}

void Attachment::print_live(const LiveOutput& live) {
  if (live.out.empty() && live.err.empty()) return;
  if (!seen_.same_attempt(live)) restart_live(live.node, live.attempt);
  seen_.out_offset += live.out.size();
  seen_.err_offset += live.err.size();
  if (options_.json) return;
  print(live.out);
  print_error_stream(live.err);
}

void Attachment::restart_live(NodeId node, Attempt attempt) {
  if (seen_.out_offset + seen_.err_offset > 0)
    say("the task has been started again; its output starts again from here");
  seen_ = {.node = node, .attempt = attempt};
}

void Attachment::report_trouble(const Result& result) {
  // `exec` passes the exit code on, and needs no words for it.
  const bool failed = spec_.live ? !result.problem.empty() || !result.signal.empty() : !result.succeeded();
  if (!failed && result.remark.empty()) return;
  const bool shell_lacks_program = result.exit_code == host::not_found && result.problem.empty();
  if (result.ending == Ending::unstartable || shell_lacks_program) {
    if (const std::string cause = cause_of_failure(result); std::exchange(missing_program_, cause) == cause) return;
  }
  if (++troubles_ == troubles_shown + 1)
    say(sprint("and more; `potluck results {}` lists them all", to_string(job_.id)));
  if (troubles_ > troubles_shown) return;
  const std::string task = task_in_words(spec_, result.task);
  const std::string hint =
      sprint(", which is how a shell says that a program is missing; {}", host::missing_program_advice);
  if (failed) say(task + " " + failure_in_words(result) + (shell_lacks_program ? hint : ""));
  if (!result.remark.empty()) say(sprint("{}: {}", task, printable(result.remark)));
}

// The rate is over the last ten seconds, or as far back as it takes to see a few tasks end.
void Attachment::update_progress() {
  const Instant now = host::now().instant;
  if (job_.ended() != history_.back().second) history_.emplace_back(now, job_.ended());
  while (history_.size() > 16 && now - history_[1].first > 10s) history_.pop_front();
  if (now < progress_due_) return;
  const auto [since, ended_then] = history_.front();
  show_progress(progress_line(job_, (job_.ended() - ended_then) / to_seconds(now - since), terminal_width()));
}

void Attachment::summarise() const {
  const std::string id = to_string(job_.id);
  const bool cut_short = job_.state == JobState::cancelled || job_.ended() < job_.tasks;
  if (cut_short || (!options_.quiet && !spec_.live)) {
    say(sprint("job {} {} after {}: {}", id,
               job_.state == JobState::cancelled ? "cancelled"
               : cut_short                       ? "stopped by --max-fails"
                                                 : "ended",
               describe(job_.finished - job_.submitted), counts_in_words(job_)));
  }
  if (job_.lost > 0) say(retry_in_words(job_));
  if (!options_.quiet && !spec_.live) {
    if (!job_.tallies.empty()) say("tasks per node: " + tallies_in_words(job_));
    if (!spec_.shipments.empty()) say(shipments_in_words(spec_));
    if (delivery_.outputs() > 0) say("delivered " + counted(delivery_.outputs(), "output file"));
  }
  if (delivery_.others() > 0 && !options_.quiet) {
    say(sprint("{} under {}/", counted(delivery_.others(), "other file"), printable(delivery_.others_directory())));
  }
}

}  // namespace potluck::cli
