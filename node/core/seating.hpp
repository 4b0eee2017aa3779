// Who keeps a job: the choice of a new keeper, and the changes to the list.
#pragma once

#include <functional>

#include "overlay/links.hpp"

namespace potluck {

// One near and one far where there are such, and those that this node has a link to anyway before others.
MemberPtr choose_keeper(const Standing& standing, const View& view, const Links& links, Random& random,
                        const std::function<bool(NodeId)>& is_ruled_out);

// Those that it pushes past `seats` are unseated, the last first, but never the origin.
void seat(Standing& standing, const Member& member, std::size_t place, std::size_t seats);
void unseat(Standing& standing, NodeId node);

}  // namespace potluck
