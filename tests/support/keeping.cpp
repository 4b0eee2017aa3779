#include "tests/support/keeping.hpp"

#include <algorithm>

#include "protocol/codec.hpp"

namespace potluck::test {

void add_boss_and(Story& story, std::size_t workers, const sim::MachinePlan& plan) {
  story.add(1, {.slots = 0, .policy = plan.policy, .keepers = plan.keepers});
  story.add(workers, plan);
  story.run_for(5s);
}

JobSpec with_input(Story& story, JobSpec spec, std::size_t bytes) {
  spec.mentions = {Pattern::literal("input")};
  spec.shipments = {{"input", {{.path = "input", .content = story[0].disk().keep(spec.id, Bytes(bytes, 'i'))}}}};
  return spec;
}

Nodes keepers_of(Story& story, JobId job) {
  Standing latest;
  std::map<NodeId, sim::NodeIndex> indices;
  for (const sim::NodeIndex node : all_but(story, {})) {
    indices[story[node].id()] = node;
    if (story[node].power() != Power::running || !story[node].disk().has_job(job)) continue;
    const Standing& standing = story[node].disk().job(job).summary.standing;
    if (standing.recency() > latest.recency()) latest = standing;
  }
  Nodes keepers;
  for (const Seat& seat : latest.keepers) keepers.push_back(indices.at(seat.node));
  return keepers;
}

Nodes all_but(const Story& story, const Nodes& these) {
  Nodes others;
  for (sim::NodeIndex node = 0; node < story.size(); ++node) {
    if (std::ranges::count(these, node) == 0) others.push_back(node);
  }
  return others;
}

Nodes runners_of(Story& story, JobId job) {
  Nodes nodes;
  for (const sim::Execution& each : story.executions()) {
    if (each.job == job && each.ending == sim::Execution::Ending::running) nodes.push_back(each.node);
  }
  return nodes;
}

std::vector<sim::Execution> starts_of(Story& story, JobId job, std::uint32_t task) {
  std::vector<sim::Execution> starts = story.executions(job);
  std::erase_if(starts, [task](const sim::Execution& each) { return each.task != Task{task}; });
  return starts;
}

std::size_t finished_executions(Story& story, JobId job) {
  return std::ranges::count_if(story.executions(job), &sim::Execution::finished);
}

bool all_idle(Story& story) {
  return std::ranges::all_of(all_but(story, {}), [&story](sim::NodeIndex node) {
    return story[node].power() != Power::running || story[node].node().idle();
  });
}

const StoredJob& finish_anywhere(Story& story, JobId job, Duration limit) {
  std::size_t node = 0;
  const auto has_ended = [&] {
    for (node = 0; node < story.size(); ++node) {
      if (story[node].power() == Power::running && has_ended_on(story[node].disk(), job)) return true;
    }
    return false;
  };
  REQUIRE(story.run_until(has_ended, limit));
  const StoredJob& stored = story[node].disk().job(job);
  CHECK(stored.results.size() == stored.summary.status.tasks);
  return stored;
}

bool has_every_file(sim::Disk& disk, const JobSpec& spec) {
  if (!disk.has_job(spec.id)) return false;
  std::vector<Blob> blobs = blobs_of(spec);
  for (const auto& [task, result] : disk.job(spec.id).results) {
    std::ranges::copy(blobs_of(result), std::back_inserter(blobs));
  }
  return std::ranges::all_of(blobs, [&](const Blob& blob) {
    const sim::Disk::StoredFile* file = disk.find(spec.id, blob.hash);
    return file != nullptr && file->synced;
  });
}

void check_keepers_agree(Story& story, JobId job) {
  const Nodes keepers = keepers_of(story, job);
  REQUIRE(keepers.size() > 1);
  const auto same = [](const auto& one, const auto& other) { return encode(one.second) == encode(other.second); };
  for (const sim::NodeIndex keeper : keepers) {
    INFO("on n", keeper);
    REQUIRE(story[keeper].disk().has_job(job));
    CHECK(std::ranges::equal(story[keeper].disk().job(job).results, story[keepers[0]].disk().job(job).results, same));
  }
}

Reply::Body insist(Story& story, std::size_t node, const Request::Body& request) {
  for (const Instant deadline = story.now() + 2min;; story.run_for(1s)) {
    Reply::Body reply = story.ask(node, request);
    const auto* refusal = std::get_if<Refusal>(&reply);
    if (refusal == nullptr || !refusal->passing || story.now() > deadline) return reply;
  }
}

std::size_t Waiter::catch_up(Story& story, std::size_t node) {
  std::size_t count = 0;
  for (bool more = true; more;) {
    auto progress = std::get<Progress>(insist(story, node, request::Follow{.job = job, .limit = 16, .taken = taken}));
    for (Result& result : progress.results) {
      taken.put(result.task, result.stamp);
      Result& kept = results[result.task];
      kept = std::move(result);
    }
    count += progress.results.size();
    status = progress.status;
    more = progress.more;
  }
  return count;
}

}  // namespace potluck::test
