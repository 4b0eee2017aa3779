#include "testbed/model/suspicions.hpp"

#include <algorithm>
#include <map>

namespace potluck::testbed {
namespace {

// A node may rightly give up on a peer this long after the cause has passed: an idle link is slow to show it.
constexpr Duration longest_aftermath = 2min;

// The peer then finds its link closed, and gives up in turn. That is no second alarm.
constexpr Duration echo_time = 5s;

template <class Span>
bool accounts_for(const Span& span, Instant when) {
  return span.begin <= when && (!span.end || when - *span.end <= longest_aftermath);
}

}  // namespace

std::vector<std::vector<std::size_t>> outages_by_node(const History& history) {
  std::vector<std::vector<std::size_t>> outages(history.nodes.size());
  for (std::size_t index = 0; index < history.troubles.size(); ++index) {
    if (history.troubles[index].departure) outages[history.troubles[index].node].push_back(index);
  }
  return outages;
}

void judge_suspicions(History& history) {
  std::vector<std::vector<const Trouble*>> causes(history.nodes.size());
  for (const Trouble& trouble : history.troubles) {
    if (trouble.departure || trouble.kind == "full_disk") causes[trouble.node].push_back(&trouble);
  }
  std::erase_if(history.suspicions, [&history](const Suspicion& each) { return each.at < history.start; });
  std::map<std::pair<NodeIndex, NodeIndex>, Instant> alarms;
  for (Suspicion& suspicion : history.suspicions) {
    const auto was_down = [&](NodeIndex node) {
      return std::ranges::any_of(causes[node], [&](const Trouble* each) { return accounts_for(*each, suspicion.at); });
    };
    const auto parted = [&](const Cut& cut) {
      return accounts_for(cut, suspicion.at) &&
             (cut.holds(suspicion.by, suspicion.of) || cut.holds(suspicion.of, suspicion.by));
    };
    if (was_down(suspicion.of) || was_down(suspicion.by) || std::ranges::any_of(history.cuts, parted)) continue;
    const auto first = alarms.find({suspicion.of, suspicion.by});
    suspicion.false_alarm = first == alarms.end() || suspicion.at - first->second > echo_time;
    if (suspicion.false_alarm) alarms[{suspicion.by, suspicion.of}] = suspicion.at;
  }
}

std::vector<const Trouble*> departures_of(const History& history) {
  std::vector<Instant> down_until(history.nodes.size(), Instant::min());
  std::vector<const Trouble*> departures;
  for (const Trouble& trouble : history.troubles) {
    if (!trouble.departure) continue;
    if (down_until[trouble.node] <= trouble.begin && trouble.begin >= history.start) departures.push_back(&trouble);
    down_until[trouble.node] = std::max(down_until[trouble.node], trouble.end.value_or(Instant::max()));
  }
  return departures;
}

std::vector<Duration> times_to_notice(const History& history) {
  std::vector<std::vector<Instant>> suspected(history.nodes.size());
  for (const Suspicion& suspicion : history.suspicions) suspected[suspicion.of].push_back(suspicion.at);
  std::vector<Duration> times;
  for (const Trouble* trouble : departures_of(history)) {
    const auto first = std::ranges::lower_bound(suspected[trouble->node], trouble->begin);
    const bool noticed = first != suspected[trouble->node].end() && *first <= trouble->end.value_or(Instant::max());
    if (noticed && trouble->departure != Departure::leave) times.push_back(*first - trouble->begin);
  }
  return times;
}

}  // namespace potluck::testbed
