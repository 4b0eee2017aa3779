// Holds what a simulated node says against what is on its disk.
#pragma once

#include "protocol/codec.hpp"
#include "testbed/sim/machine.hpp"

namespace potluck::sim {

template <class Kind>
std::optional<Kind> read_if(const Transmit& order) {
  if (order.kind != kind_of<Kind>) return std::nullopt;
  return std::get<Kind>(decode<Envelope>(order.message).value_or(Envelope{}).body);
}

// Holders forget results on a lead's word, so by then those must be able
// to outlive a power cut. Empty if the message says nothing that could not.
std::string find_false_promise(Machine& from, const Transmit& order);

// How the result's file begins on that machine. Empty if it has none there.
std::string_view output_on(Machine& machine, JobId job, const Result& result);

}  // namespace potluck::sim
