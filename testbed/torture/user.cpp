#include "testbed/torture/user.hpp"

#include <algorithm>
#include <array>

#include "protocol/text.hpp"

// NOLINTBEGIN(misc-no-recursion): these call each other back through the agenda, never nested.
namespace potluck::torture {

void User::submit() {
  sim::Machine& origin = pool_[plan_.origin];
  if (origin.power() != sim::Machine::Power::running) return;
  JobSpec spec = plan_.spec;
  if (plan_.input_bytes > 0) {
    spec.mentions = {Pattern::literal("input")};
    spec.shipments = {
        {"input", {{.path = "input", .content = pool_.place_input(plan_.origin, spec.id, plan_.input_bytes)}}}};
  }
  narrate_(origin.plan().name,
           sprint("submit {}: {}{}{}", to_string(spec.id), counted(spec.repeat, "task"),
                  spec.has_effects() ? " with effects" : "", spec.checkpoints ? " with checkpoints" : ""));
  origin.ask({request::Submit{std::move(spec)}}, [this](const Reply& reply) {
    acknowledged_ = std::holds_alternative<JobStatus>(reply.body);
    if (!acknowledged_) return;
    on_acknowledged();
    pool_.world().agenda.after(0s, [this] {
      follow();
      act();
    });
  });
}

bool User::is_content() const { return !acknowledged_ || (!following_ && actions_done_ == plan_.actions.size()); }

// Until there is an answer that is not a passing refusal.
void User::ask(const Request::Body& request, const std::function<void(Reply::Body&)>& on_answer) {
  sim::Machine& machine = pool_[random_.below(pool_.size())];
  machine.ask({request, server_}, [this, request, on_answer](Reply reply) {
    const auto* refusal = std::get_if<Refusal>(&reply.body);
    const bool answered = reply.body.index() != 0 && (refusal == nullptr || !refusal->passing);
    pause_ = answered ? 0s : std::clamp<Duration>(pause_ * 3 / 2, 50ms, 5min);
    pool_.world().agenda.after(pause_, [this, request, on_answer, answered, body = std::move(reply.body)]() mutable {
      answered ? on_answer(body) : ask(request, on_answer);
    });
  });
}

void User::follow() {
  if (!acknowledged_ || std::exchange(following_, true)) return;
  const auto order = std::to_underlying(plan_.spec.id) % 2 == 0 ? request::Order::arrival : request::Order::unbroken;
  ask(request::Follow{.job = plan_.spec.id, .order = order, .limit = 500, .patience = 10s, .taken = taken_},
      [this](const Reply::Body& answer) {
        following_ = false;
        const auto* progress = std::get_if<Progress>(&answer);
        if (progress == nullptr) return;
        take(*progress);
        if (progress->more || !progress->status.over()) follow();
      });
}

void User::take(const Progress& progress) {
  server_ = progress.status.lead;
  for (const Result& result : progress.results) {
    const bool was_final = !taken_.from(Grade::failed).contains(result.task);
    const auto [entry, is_new] = delivered_.try_emplace(result.task, result.out.bytes);
    if (!is_new && std::exchange(entry->second, result.out.bytes) != result.out.bytes && was_final) {
      on_second_result(result.task);
    }
    taken_.put(result.task, result.stamp);
  }
}

void User::act() {
  if (actions_done_ == plan_.actions.size()) return;
  const Action& action = plan_.actions[actions_done_];
  const JobId job = plan_.spec.id;
  pool_.world().agenda.after(action.after, [this, job, kind = action.kind] {
    if (kind == Action::Kind::cancel) return carry_out(kind, request::Cancel{job});
    if (kind == Action::Kind::remove) return carry_out(kind, request::Remove{job});
    ask(request::Follow{job, request::Order::task}, [this, job, kind](const Reply::Body& answer) {
      const auto* progress = std::get_if<Progress>(&answer);
      ++retries_asked_;
      carry_out(kind, request::Retry{job, progress != nullptr ? progress->status.retried : 0});
    });
  });
}

void User::carry_out(Action::Kind kind, const Request::Body& request) {
  constexpr std::array verbs{"cancel", "retry", "rm"};
  const std::string what = sprint("{} {}", verbs.at(std::to_underlying(kind)), to_string(plan_.spec.id));
  narrate_("user", what);
  asked_.insert(kind);
  ask(request, [this, kind, what](const Reply::Body& answer) {
    const bool refused = std::holds_alternative<Refusal>(answer);
    narrate_("user", what + (refused ? " is refused" : " is confirmed"));
    if (!refused) last_confirmed_ = kind;
    ++actions_done_;
    follow();
    act();
  });
}

}  // namespace potluck::torture
// NOLINTEND(misc-no-recursion)
