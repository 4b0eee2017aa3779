// The event_trace table of the Failure Trace Archive.

#include <algorithm>
#include <map>

#include "testbed/traces/formats.hpp"
#include "testbed/traces/intervals.hpp"

namespace potluck::testbed {
namespace {

// The defaults are the archive's own order.
struct EventColumns {
  std::size_t count = 9;
  std::size_t node = 2;
  std::optional<std::size_t> platform = 3;
  std::size_t type = 5;
  std::size_t start = 6;
  std::size_t stop = 7;
};

struct NodeEvent {
  Availability::Interval interval;
  bool up = false;
  bool open = false;  // Its end is not recorded.
};

struct EventNode {
  std::string_view platform;
  std::string_view id;
  std::vector<NodeEvent> events;
};

bool is_null_cell(std::string_view cell) { return cell == "NULL" || cell == "null" || cell == "\\N"; }

bool is_event_header(const Records& record) {
  return record.line().contains("event_type") && record.line().contains("event_start_time");
}

EventColumns columns_named_by(const Records& header) {
  std::vector<std::string_view> names = header.words();
  if (names[0].starts_with('#')) names[0].remove_prefix(1);
  std::erase(names, "");
  const auto find = [&names](std::string_view name) -> std::optional<std::size_t> {
    const auto found = std::ranges::find(names, name);
    return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
  };
  const auto require = [&](std::string_view name) {
    const std::optional<std::size_t> column = find(name);
    if (!column) header.spot().fail("the header has no column {}", name);
    return *column;
  };
  return {.count = names.size(),
          .node = require("node_id"),
          .platform = find("platform_id"),
          .type = require("event_type"),
          .start = require("event_start_time"),
          .stop = require(find("event_stop_time") ? "event_stop_time" : "event_end_time")};
}

// The header may be written as a comment.
EventColumns event_columns(const TraceText& file) {
  for (Records records(file, ";"); records.next();) {
    if (is_event_header(records)) return columns_named_by(records);
    if (!records.words()[0].starts_with('#')) break;
  }
  return {};
}

// Cells are padded with both spaces and tabs. Only a name with spaces in it needs the two told apart.
std::vector<std::string_view> event_cells(const Records& record, std::size_t count) {
  if (record.words().size() <= count || !record.line().contains('\t')) return record.words();
  std::vector<std::string_view> cells = split(record.line(), '\t');
  std::ranges::transform(cells, cells.begin(), without_blanks);
  std::erase(cells, "");
  return cells;
}

std::optional<NodeEvent> parse_event(const std::vector<std::string_view>& cells, const EventColumns& columns,
                                     const Spot& spot) {
  const std::string_view type = cells[columns.type];
  const std::string_view start = cells[columns.start];
  if (is_null_cell(type) || is_null_cell(start)) return std::nullopt;
  if (type != "0" && type != "1") spot.fail("event_type must be 0 for down or 1 for up, not {}", cited(type));
  const bool open = is_null_cell(cells[columns.stop]);
  return NodeEvent{parse_interval(start, open ? start : cells[columns.stop], spot), type == "1", open};
}

std::vector<EventNode> parse_event_nodes(const TraceText& file) {
  const EventColumns columns = event_columns(file);
  std::vector<EventNode> nodes;
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> places;
  for (Records records(file); records.next();) {
    if (nodes.empty() && is_event_header(records)) continue;
    const std::vector<std::string_view> cells = event_cells(records, columns.count);
    if (cells.size() != columns.count) {
      records.spot().fail("the event has {}, not {}", counted(cells.size(), "field"), columns.count);
    }
    const std::string_view id = cells[columns.node];
    const std::string_view platform = columns.platform ? cells[*columns.platform] : "";
    if (is_null_cell(id)) records.spot().fail("the event has no node_id");
    const auto [place, is_new] = places.try_emplace({id, platform}, nodes.size());
    if (is_new) nodes.push_back({platform, id});
    if (const auto event = parse_event(cells, columns, records.spot())) nodes[place->second].events.push_back(*event);
  }
  if (nodes.empty()) Spot{&file}.fail("holds no events");
  return nodes;
}

// `up` is what holds before the events are taken into account.
Intervals up_time(std::vector<NodeEvent>& events, Intervals up, Duration end_of_trace) {
  const auto start_of = [](const NodeEvent& event) { return event.interval.begin; };
  std::ranges::sort(events, {}, start_of);
  Intervals down;
  for (NodeEvent event : events) {
    if (event.open) {
      const auto next = std::ranges::upper_bound(events, start_of(event), {}, start_of);
      event.interval.end = next == events.end() ? end_of_trace : start_of(*next);
    }
    (event.up ? up : down).push_back(event.interval);
  }
  return difference(joined(std::move(up)), joined(std::move(down)));
}

}  // namespace

bool starts_fta(const Records& first) {
  if (is_event_header(first)) return true;
  const EventColumns columns = event_columns(*first.spot().file);
  const std::vector<std::string_view> cells = event_cells(first, columns.count);
  if (cells.size() != columns.count) return false;
  return cells[columns.type] == "0" || cells[columns.type] == "1" || is_null_cell(cells[columns.type]);
}

Trace parse_fta(const TraceText& file) {
  std::vector<EventNode> nodes = parse_event_nodes(file);
  Availability trace;
  Availability::Interval span = no_span;
  bool several_platforms = false;
  for (const EventNode& node : nodes) {
    several_platforms |= node.platform != nodes[0].platform;
    for (const NodeEvent& event : node.events) {
      widen(span, event.interval);
      if (event.up) ++trace.intervals;
    }
  }
  const bool lists_only_failures = trace.intervals == 0;
  for (EventNode& node : nodes) {
    trace.hosts.push_back({several_platforms ? sprint("{}/{}", node.platform, node.id) : std::string(node.id),
                           up_time(node.events, lists_only_failures ? Intervals{span} : Intervals{}, span.end)});
  }
  fit_to_span(trace, span);
  return {"FTA", std::move(trace)};
}

}  // namespace potluck::testbed
