// Bugs to put between simulated nodes and their hosts.
#pragma once

#include "protocol/codec.hpp"
#include "testbed/sim/machine.hpp"

namespace potluck::test {

using Bug = std::function<void(sim::Machine&, Effects&)>;

template <class Kind>
Bug in_records(const std::function<void(Kind&, std::vector<Record>& extra)>& change) {
  return [change](sim::Machine&, Effects& effects) {
    for (StoreRequest& request : effects.store) {
      std::vector<Record> extra;
      for (Record& record : request.records) {
        if (auto* chosen = std::get_if<Kind>(&record)) change(*chosen, extra);
      }
      request.records.insert(request.records.end(), extra.begin(), extra.end());
    }
  };
}

template <class Kind>
Bug in_messages(const std::function<void(Kind&)>& change) {
  return [change](sim::Machine&, Effects& effects) {
    for (LinkEffect& effect : effects.links) {
      auto* order = std::get_if<Transmit>(&effect);
      if (order == nullptr || order->kind != kind_of<Kind>) continue;
      Envelope envelope = decode<Envelope>(order->message).value();
      change(std::get<Kind>(envelope.body));
      order->message = encode(envelope);
    }
  };
}

}  // namespace potluck::test
