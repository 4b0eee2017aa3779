#pragma once

namespace potluck {

// Lets std::visit take one lambda per alternative.
template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};

}  // namespace potluck
