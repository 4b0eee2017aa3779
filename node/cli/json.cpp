#include "node/cli/json.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "protocol/launch.hpp"
#include "protocol/text.hpp"

namespace potluck::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string line_of(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n"; }
Json time_of(WallTime time) { return time == WallTime{} ? Json() : Json(to_seconds(time.time_since_epoch())); }
Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json value_of(const NodeStatus& node) {
  const Profile& profile = node.profile;
  Json labels = Json::object();
  for (const Label& label : profile.labels) labels[label.key] = label.value;
  Json addresses = Json::array();
  for (const Address& address : profile.addresses) addresses.push_back(to_string(address));
  Json value;
  value["id"] = to_string(node.id);
  value["name"] = profile.name;
  value["role"] = to_string(node.role);
  value["cluster"] = profile.cluster;
  value["state"] = node.gone ? "gone" : "up";
  value["slots"] = profile.slots;
  value["running"] = node.load.running;
  value["queued"] = node.load.surplus;
  value["speed"] = 1.0;  // The weight that balancing gives each slot, the same for all.
  value["arch"] = label_of(profile, "arch");
  value["version"] = profile.release;
  value["takes_guests"] = profile.takes_guests;
  value["labels"] = std::move(labels);
  value["addresses"] = std::move(addresses);
  return value;
}

Json value_of(const JobStatus& job) {
  Json value;
  value["id"] = to_string(job.id);
  value["name"] = job.name;
  value["state"] = to_string(job.state);
  value["tasks"] = job.tasks;
  value["succeeded"] = job.succeeded;
  value["failed"] = job.failed;
  value["lost"] = job.lost;
  value["running"] = job.running;
  value["keepers"] = job.keepers;
  value["retried"] = job.retried;
  value["submitted"] = time_of(job.submitted);
  value["finished"] = time_of(job.finished);
  value["obstacle"] = or_null(job.obstacle);
  const JobMeasures& measures = job.measures;
  const auto add = [&](const std::string& key, double figure) { value[key] = job.ended() > 0 ? Json(figure) : Json(); };
  value["makespan_s"] = job.over() ? Json(to_seconds(makespan_of(job))) : Json();
  value["total_work_s"] = to_seconds(measures.work);
  for_each_figure(measures.response, "response_s", add);
  for_each_figure(measures.slowdown, "slowdown", add);
  value["migrations"] = measures.migrations;
  Json& nodes = value["nodes"] = Json::array();
  for (const Tally& tally : job.tallies) {
    nodes.push_back({{"id", to_string(tally.node)}, {"name", tally.name}, {"tasks", tally.tasks}});
  }
  return value;
}

Json history_of(const std::vector<Setback>& setbacks) {
  constexpr std::array outcomes{"node_died", "node_lost", "node_stopped", "node_unfit", "failed"};
  Json history = Json::array();
  for (const Setback& setback : setbacks) {
    history.push_back({{"attempt", std::to_underlying(setback.attempt)},
                       {"node", setback.node_name},
                       {"outcome", outcomes.at(std::to_underlying(setback.cause))},
                       {"problem", or_null(setback.detail)},
                       {"finished", time_of(setback.when)}});
  }
  return history;
}

template <class Item>
std::string array_of(std::span<const Item> items) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(value_of(item));
  return line_of(array);
}

// The plain field is always there, with U+FFFD for bytes that are not UTF-8; the exact bytes come beside it.
void add_output(Json& value, const std::string& name, const Content& content, const host::Folder& folder) {
  Bytes bytes;
  folder.read(content, [&bytes](std::string_view piece) { bytes += piece; });
  if (!is_utf8(bytes)) value[name + "_base64"] = sodium::base64(bytes);
  value[name] = std::move(bytes);
}

}  // namespace

std::string to_json(const NodeStatus& node) { return line_of(value_of(node)); }
std::string to_json(std::span<const NodeStatus> nodes) { return array_of(nodes); }
std::string to_json(const JobStatus& job) { return line_of(value_of(job)); }
std::string to_json(std::span<const JobStatus> jobs) { return array_of(jobs); }

std::string to_json(const Explanation& explanation, std::span<const std::string> reasons) {
  Json value = value_of(explanation.status);
  value["reasons"] = reasons;
  Json& holders = value["holders"] = Json::array();
  for (const Whereabouts& share : explanation.holders) {
    holders.push_back({{"node", share.node_name},
                       {"held", share.held},
                       {"running", share.running},
                       {"longest_s", to_seconds(share.longest)},
                       {"trouble", or_null(share.trouble)}});
  }
  Json& troubled = value["unfinished"] = Json::array();
  for (const Note& note : explanation.notes) {
    troubled.push_back({{"task", std::to_underlying(note.task)},
                        {"history", history_of(note.setbacks)},
                        {"checkpoints", note.checkpoint ? note.checkpoint->generation : 0}});
  }
  return line_of(value);
}

std::string to_json(const Result& result, const JobSpec& spec, const host::Folder& folder) {
  const std::vector<Bytes> values = values_of(spec, result.task);
  Json value;
  value["task"] = std::to_underlying(result.task);
  value["args"] = values;
  if (!std::ranges::all_of(values, is_utf8)) {
    for (const Bytes& each : values) value["args_base64"].push_back(sodium::base64(each));
  }
  value["state"] = to_string(result.grade());
  value["exit_code"] = result.started == WallTime{} ? Json() : Json(result.exit_code);
  value["signal"] = or_null(result.signal);
  value["problem"] = or_null(result.problem);
  value["node"] = result.node_name;
  value["attempts"] = std::to_underlying(result.attempt);
  value["history"] = history_of(result.history);
  value["started"] = time_of(result.started);
  value["finished"] = time_of(result.finished);
  add_output(value, "stdout", result.out, folder);
  add_output(value, "stderr", result.err, folder);
  Json& files = value["files"] = Json::array();
  for (const File& file : result.files) files.push_back(file.path);
  return line_of(value);
}

}  // namespace potluck::cli
