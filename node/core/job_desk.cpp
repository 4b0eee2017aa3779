#include "node/core/job_desk.hpp"

#include <algorithm>

#include "node/core/account.hpp"
#include "protocol/limits.hpp"
#include "protocol/text.hpp"

// NOLINTBEGIN(misc-no-recursion): a request that has waited is served afresh, once.
namespace potluck {
namespace {

constexpr Duration longest_wait = 10s;

Refusal not_here(JobId job, const Custody* custody = nullptr) {
  Refusal refusal{sprint("cannot reach a node that keeps job {}", to_string(job)), true};
  if (custody == nullptr) return refusal;
  for (const Seat& keeper : custody->ledger().standing().keepers) refusal.keepers.push_back(keeper.node);
  return refusal;
}

bool can_answer(const Custody& custody) { return custody.lead() != nullptr || custody.is_final(); }

TaskSet results_for(const Ledger& ledger, const request::Follow& request) {
  if (request.order == request::Order::task)
    return ledger.done() - TaskSet::first(std::min(request.after, limits::tasks));
  if (request.order == request::Order::failures) return ledger.failed();
  TaskSet wanted = ledger.editions().beyond(request.taken);
  if (request.order == request::Order::arrival || ledger.standing().over) return wanted;
  return wanted & TaskSet::first(std::to_underlying(ledger.done().first_absent_from(Task{1})) - 1);
}

bool has_news(const Custody& custody, const request::Follow& request) {
  const Ledger& ledger = custody.ledger();
  if (custody.lead() == nullptr || ledger.standing().over || !results_for(ledger, request).empty()) return true;
  const LiveOutput live = custody.lead()->live().after(request.seen);
  return !live.out.empty() || !live.err.empty();
}

}  // namespace

std::optional<JobId> job_of(const Request& request) {
  return std::visit(
      []<class Kind>(const Kind& body) -> std::optional<JobId> {
        if constexpr (requires { body.job; } && !std::is_same_v<Kind, request::Fetch>) return body.job;
        return std::nullopt;
      },
      request.body);
}

void JobDesk::submit(JobSpec spec, Respond respond) {
  if (const auto flaw = find_flaw(spec)) {
    respond(Refusal{*flaw});
    return;
  }
  if (keeper_.find(spec.id) != nullptr) {
    respond(Refusal{"the job has been submitted already"});
    return;
  }
  spec.keepers = keepers_;
  const Custody& custody = keeper_.submit(std::move(spec));
  // If another keeper has taken over by then, that one has the job.
  custody.lead()->replicas().when_safe([this, &custody, respond = std::move(respond)](bool safe) {
    JobStatus status = status_of(custody, office_);
    status.copies = safe ? custody.lead()->replicas().copies() : 2;
    safe ? respond(status) : office_.journal.then([respond, status] { respond(status); });
  });
}

void JobDesk::list(const SelectJobs& which, std::function<void(std::vector<Sighting>)> deliver) {
  office_.journal.read(which, [this, deliver = std::move(deliver)](Rows rows) {
    std::vector<Sighting> sightings;
    sightings.reserve(rows.jobs.size());
    for (LedgerSummary& summary : rows.jobs) {
      // The stored summary of an unfinished job lags behind.
      if (const Custody* custody = keeper_.find(summary.standing.job)) {
        sightings.push_back({custody->part(), claim_of(custody->ledger().summary()), status_of(*custody, office_)});
      } else {
        sightings.push_back({Part::rests, claim_of(summary), std::move(summary.status)});
      }
    }
    deliver(std::move(sightings));
  });
}

void JobDesk::serve(JobId job, Request::Body request, Respond respond) {
  keeper_.with(job, [this, job, request = std::move(request), respond = std::move(respond)](Custody* custody) mutable {
    custody != nullptr ? serve(*custody, request, respond) : respond(not_here(job));
  });
}

void JobDesk::serve(Custody& custody, Request::Body& request, const Respond& respond) {
  const Ledger& ledger = custody.ledger();
  const bool removes = std::holds_alternative<request::Remove>(request);
  const bool retries = std::holds_alternative<request::Retry>(request) &&
                       (!custody.is_final() || !ledger.failed().empty() || ledger.standing().halt != Halt::none);
  const bool changes = removes || retries || (std::holds_alternative<request::Cancel>(request) && !custody.is_final());
  if (ledger.standing().removed && (!removes || custody.lead() == nullptr)) {
    respond(removes ? Reply::Body(Done{}) : Refusal{sprint("job {} has been removed", to_string(ledger.id()))});
    return;
  }
  if (changes || !custody.is_final()) custody.wake();
  if (retries) custody.claim_for_effects();
  if (const auto* describe = std::get_if<request::Describe>(&request); describe != nullptr) {
    respond(ledger.job()->signed_spec);
  } else if (changes ? custody.lead() == nullptr : !can_answer(custody)) {
    respond(not_here(ledger.id(), &custody));
  } else if (auto* following = std::get_if<request::Follow>(&request)) {
    follow(custody, std::move(*following), respond);
  } else if (const auto* why = std::get_if<request::Explain>(&request)) {
    respond(explain(custody, why->task, office_));
  } else if (!changes && (custody.lead() == nullptr || std::holds_alternative<request::Retry>(request))) {
    respond(ledger.status());
  } else {
    change(custody, request, respond);
  }
}

void JobDesk::change(Custody& custody, const Request::Body& request, const Respond& respond) {
  Lead& lead = *custody.lead();
  const Ledger& ledger = custody.ledger();
  const bool removes = std::holds_alternative<request::Remove>(request);
  const auto conclude = [this, &custody, respond, removes](bool safe) {
    if (!safe) return respond(not_here(custody.ledger().id()));
    respond(removes ? Reply::Body(Done{}) : status_of(custody, office_));
  };
  const auto* retry = std::get_if<request::Retry>(&request);
  if (retry == nullptr || retry->retried < ledger.standing().version.retried) {
    if (removes && !ledger.standing().removed) lead.remove();
    if (std::holds_alternative<request::Cancel>(request)) lead.cancel();
    lead.replicas().when_safe(conclude);
  } else if (!ledger.job()->spec.has_effects() || ledger.standing().origin == office_.self()) {
    lead.retry(conclude);
  } else {
    // The origin takes the lead when it is asked.
    respond(Refusal{sprint("the job's tasks use the network, so only {} can start them again, and it is out of reach",
                           office_.view.name_of(ledger.standing().origin)),
                    true,
                    {ledger.standing().origin}});
  }
}

// Following

void JobDesk::follow(const Custody& custody, request::Follow request, const Respond& respond) {
  if (request.patience <= 0s || has_news(custody, request)) {
    answer(custody, request, respond);
    return;
  }
  const Key key{request.job, office_.context.new_request()};
  office_.context.agenda.after(std::min(request.patience, longest_wait), [this, key] {
    if (auto entry = waiting_.extract(key)) ask_again(std::move(entry.mapped()));
  });
  waiting_[key] = {std::move(request), respond};
}

void JobDesk::ask_again(Waiting waiting) {
  const JobId job = waiting.request.job;
  waiting.request.patience = 0s;
  serve(job, std::move(waiting.request), std::move(waiting.respond));
}

void JobDesk::settle(const std::set<JobId>& touched) {
  for (const JobId job : touched) {
    for (auto entry = waiting_.lower_bound({job, {}}); entry != waiting_.end() && entry->first.first == job;) {
      const auto current = entry++;
      const Custody* custody = keeper_.find(job);
      if (custody == nullptr || has_news(*custody, current->second.request)) {
        ask_again(std::move(waiting_.extract(current).mapped()));
      }
    }
  }
}

// The results are read while they are being made safe.
void JobDesk::answer(const Custody& custody, const request::Follow& request, const Respond& respond) {
  struct Pending {
    Progress progress;
    int awaited = 1;
    bool safe = true;
  };
  const auto pending = std::make_shared<Pending>(Pending{{.status = status_of(custody, office_)}});
  const auto conclude = [pending, respond, job = request.job] {
    if (--pending->awaited == 0) respond(pending->safe ? Reply::Body(std::move(pending->progress)) : not_here(job));
  };
  TaskSet wanted = results_for(custody.ledger(), request);
  if (Lead* lead = custody.lead()) {
    pending->progress.live = lead->live().after(request.seen);
    if ((!wanted.empty() && request.limit > 0) || custody.ledger().standing().over) {
      ++pending->awaited;
      lead->replicas().when_safe([pending, conclude](bool safe) {
        pending->safe = safe;
        conclude();
      });
    }
  }
  const std::uint32_t count = wanted.size();
  office_.journal.read(SelectResults{request.job, std::move(wanted), request.limit},
                       [pending, conclude, count](Rows rows) {
                         pending->progress.more = rows.results.size() < count;
                         pending->progress.results = std::move(rows.results);
                         conclude();
                       });
}

}  // namespace potluck
// NOLINTEND(misc-no-recursion)
