#include "node/core/follower.hpp"

// NOLINTBEGIN(misc-no-recursion): these call each other back through the agenda, never nested.
namespace potluck {

void Follower::on_entries(Entries entries) {
  if (entries.own) {
    legacy_.report = std::move(*entries.own);
    legacy_.heard_at = office_.now();
  }
  if (entries.serial == 0 && !entries.roster && weight_of(entries.page) == 0) return;
  inbox_.push_back(std::move(entries));
  if (inbox_.size() == 1) take_next();
}

void Follower::take_next() {
  if (inbox_.empty()) return;
  Page& page = inbox_.front().page;
  const std::size_t weight = weight_of(page);
  ledger_.gather(lead(), std::move(page), lifetime_.guard([this, weight](std::optional<Page> gathered) {
    office_.touch(ledger_.id());
    store(inbox_.front(), std::move(gathered), weight);
    inbox_.pop_front();
    if (!failed_) take_next();
  }));
}

void Follower::store(const Entries& entries, std::optional<Page> page, std::size_t weight) {
  failed_ = !page;
  if (page) {
    if (entries.roster) {
      ledger_.meet(entries.roster->passports);
      ledger_.adopt(entries.roster->standing, false);
    }
    for (Result& result : page->results) ledger_.enter(std::move(result));
    for (const Note& note : page->notes) ledger_.absorb(note);
    ledger_.take_changes(false);
    LedgerSummary& summary = ledger_.edit();
    summary.status.measures.migrations = entries.migrations;
    summary.deaths = entries.deaths;
    summary.whole = entries.whole || summary.standing.removed;
    if (summary.standing.over) ledger_.save();
  }
  office_.journal.then([&links = office_.links, to = lead(),
                        confirm = Confirm{ledger_.id(), session_, entries.serial, weight, failed_}] {
    if (links.is_up(to)) links.send(to, confirm);
  });
}

}  // namespace potluck
// NOLINTEND(misc-no-recursion)
