#include "node/cli/attachment.hpp"

#include <algorithm>

#include "node/cli/json.hpp"
#include "node/cli/terminal.hpp"
#include "node/cli/wording.hpp"
#include "protocol/limits.hpp"
#include "protocol/text.hpp"
#include "protocol/units.hpp"

namespace potluck::cli {
namespace {

constexpr Duration progress_interval = 200ms;
constexpr Duration quiet_interval = 2s;
constexpr std::uint32_t troubles_shown = 20;

// Passes on all but the first `skip` bytes.
void print_from(const host::Folder& folder, const Content& content, std::uint64_t skip,
                void (*sink)(std::string_view)) {
  folder.read(content, [&](std::string_view piece) {
    const std::uint64_t skipped = std::min<std::uint64_t>(skip, piece.size());
    skip -= skipped;
    sink(piece.substr(skipped));
  });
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

Progress read_progress(Client& client, const JobStatus& job, const request::Follow& request) {
  auto progress = client.ask<Progress>(request, job.lead);
  for (const Result& result : progress.results) {
    if (result.task < Task{1} || result.task > Task{job.tasks}) throw std::runtime_error("the job's ledger is damaged");
  }
  return progress;
}

std::vector<Blob> printed_blobs(std::span<const Result> results) {
  std::vector<Blob> blobs;
  for (const Result& result : results) {
    append_blob(blobs, result.out);
    append_blob(blobs, result.err);
  }
  return blobs;
}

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
  request::Follow request{.job = job_.id,
                          .order = options_.keep_order ? request::Order::unbroken : request::Order::arrival,
                          .limit = limits::tasks,
                          .patience = shows_progress ? progress_interval : quiet_interval};
  while (!job_.over() || taken_ < job_.ended()) {
    if (!job_.obstacle.empty() && std::exchange(obstacle_, job_.obstacle) != job_.obstacle) {
      say("waiting: " + printable(obstacle_));
    }
    request.seen = seen_;
    Progress progress = read_progress(client_, job_, request);
    if (job_.over() && progress.results.empty()) throw std::runtime_error("the job's ledger lacks results");
    job_ = std::move(progress.status);
    request.cursor = progress.cursor;

    std::vector<Blob> blobs;
    for (const Result& result : progress.results) std::ranges::copy(blobs_of(result), std::back_inserter(blobs));
    client_.fetch(job_, std::move(blobs));
    print_live(progress.live);
    for (const Result& result : progress.results) take(result);
    flush();
    if (shows_progress) update_progress();
  }
  show_progress("");
  summarise();
  return job_.state == JobState::succeeded ? success : failure;
}

void Attachment::take(const Result& result) {
  throw_if_interrupted();
  ++taken_;
  delivery_.deliver(result);  // First, so that whoever reads the output finds the files.
  print_output(result);
  report_trouble(result);
  task_status_ = result.succeeded() || result.exit_code != 0 ? result.exit_code : failure;
}

void Attachment::print_output(const Result& result) {
  const host::Folder folder = client_.folder(job_.id);
  if (options_.json) {
    print(to_json(result, spec_, folder));
    return;
  }
  if (spec_.live && !seen_.same_attempt(result)) restart_live(result.node, result.attempt);
  print_from(folder, result.out, seen_.out_offset, print);
  print_from(folder, result.err, seen_.err_offset, print_error_stream);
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
  if (seen_.out_offset + seen_.err_offset > 0) say("the task's node was lost; its output starts again from here");
  seen_ = {.node = node, .attempt = attempt};
}

void Attachment::report_trouble(const Result& result) {
  // `exec` passes the exit code on, and needs no words for it.
  const bool failed = spec_.live ? !result.problem.empty() || !result.signal.empty() : !result.succeeded();
  if (!failed && result.remark.empty()) return;
  if (++troubles_ == troubles_shown + 1)
    say(sprint("and more; `potluck results {}` lists them all", to_string(job_.id)));
  if (troubles_ > troubles_shown) return;
  const std::string task = task_in_words(spec_, result.task);
  if (failed) say(sprint("{} failed on {}: {}", task, printable(result.node_name), cause_of_failure(result)));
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
  if (job_.state == JobState::cancelled || (!options_.quiet && !spec_.live)) {
    say(sprint("job {} {} after {}: {}", id, job_.state == JobState::cancelled ? "cancelled" : "ended",
               describe(job_.finished - job_.submitted), counts_in_words(job_)));
  }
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
