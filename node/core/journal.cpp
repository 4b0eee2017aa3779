#include "node/core/journal.hpp"

#include "protocol/invariant.hpp"

namespace potluck {

void Journal::read(Query query, std::function<void(Rows)> deliver) {
  out_.push_back({std::exchange(records_, {}), std::move(query)});
  awaited_.push_back({std::exchange(actions_, {}), std::move(deliver)});
}

void Journal::flush() {
  if (!records_.empty() || !actions_.empty()) read({}, nullptr);
}

void Journal::on_stored(Rows rows) {
  invariant(!awaited_.empty());
  const Awaited awaited = std::move(awaited_.front());
  awaited_.pop_front();
  for (const auto& action : awaited.actions) action();
  if (awaited.deliver) awaited.deliver(std::move(rows));
}

}  // namespace potluck
