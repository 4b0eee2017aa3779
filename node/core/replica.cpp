#include "node/core/replica.hpp"

#include <algorithm>

#include "node/core/briefing.hpp"
#include "protocol/limits.hpp"

// NOLINTBEGIN(misc-no-recursion): these call each other back through the agenda, never nested.
namespace potluck {
namespace {

constexpr Duration first_call_pause = 250ms;
constexpr Duration longest_call_pause = 60s;
constexpr std::size_t unconfirmed_limit = 4 * limits::page_bytes;

}  // namespace

void Replica::call(bool with_description) {
  phase_ = Phase::calling;
  session_ = office_.context.new_request();
  lifetime_ = {};
  round_ = unsent_ = {};
  fresh_ = {};
  reading_ = false;
  sent_ = confirmed_ = unconfirmed_bytes_ = 0;
  told_ = ledger_.standing();
  blank_serial_ = ledger_.done().empty() && ledger_.notes().empty() ? ledger_.serial() : 0;
  Appoint appoint{session_, ledger_.roster(Part::leads)};
  if (with_description && ledger_.job()) appoint.description = describe(*ledger_.job(), *ledger_.origin());
  if (!office_.view.member(node_)) learn_keepers(appoint.roster.passports, office_.view);
  if (!watch_) watch_.emplace(office_.links, node_);
  office_.links.send(node_, std::move(appoint));
}

void Replica::give_up() {
  if (phase_ == Phase::pushing) missing_since_ = office_.now();
  phase_ = Phase::absent;
  watch_.reset();
  lifetime_ = {};
  back_off_ = std::clamp(2 * back_off_, first_call_pause, longest_call_pause);
  next_call_ = office_.now() + back_off_;
}

void Replica::on_inventory(Inventory inventory) {
  if (phase_ != Phase::calling) return;
  if (inventory.verdict == Verdict::declined) {
    give_up();
  } else if (inventory.verdict == Verdict::undescribed && ledger_.standing().seats(node_)) {
    call(true);
  } else {
    phase_ = Phase::pulling;
    theirs_ = std::move(inventory.editions);
    const TaskSet ended = theirs_.from(Grade::succeeded);
    TaskSet wanted = (ended - theirs_.from(Grade::lost)) & ledger_.lost();
    wanted += ended - ledger_.done();
    wanted_ = wanted;
    wanted += inventory.noted - ledger_.done();
    pull(wanted & ledger_.every_task());
  }
}

void Replica::pull(TaskSet tasks) {
  const Standing& standing = ledger_.standing();
  if (!tasks.empty()) {
    office_.links.send(node_, Pull{ledger_.id(), session_, std::move(tasks)});
  } else if (told_.seats(node_) != standing.seats(node_) ||
             (!told_.seats(node_) &&
              (told_.rank() != standing.rank() || told_.origin_has_all != standing.origin_has_all))) {
    call(false);
  } else if (!standing.seats(node_)) {
    phase_ = Phase::dismissed;
  } else {
    phase_ = Phase::pushing;
    lacks_own_ = true;
    unsent_ = ledger_.editions().beyond(std::exchange(theirs_, {}));
    unsent_ += ledger_.noted();
    confirmed_ = told_.over ? 0 : blank_serial_;
    // Otherwise it has to be told that it has everything.
    sent_ = told_.version.term == 1 && node_ != standing.origin ? confirmed_ : 0;
  }
}

void Replica::on_pulled(Pulled pulled) {
  if (phase_ != Phase::pulling) return;
  std::erase_if(pulled.page.results, [this](const Result& result) { return !ledger_.is_improved_by(result); });
  ledger_.gather(node_, std::move(pulled.page), lifetime_.guard([this, rest = std::move(pulled.rest)](auto page) {
    office_.touch(ledger_.id());
    if (!page) {
      give_up();
      return;
    }
    for (Result& result : page->results) {
      if (!ledger_.is_improved_by(result)) continue;
      pulled_.add(result.task);
      ledger_.enter(std::move(result));
    }
    for (const Note& note : page->notes) ledger_.absorb(note);
    pull(rest);
  }));
}

void Replica::on_confirm(const Confirm& confirm) {
  if (confirm.failed) {
    give_up();
    return;
  }
  unconfirmed_bytes_ -= std::min(confirm.weight, unconfirmed_bytes_);
  confirmed_ = std::max(confirmed_, std::min(confirm.serial, sent_));
  if (is_current()) back_off_ = 0s;
}

void Replica::push(const Ledger::Changes& changes, const std::optional<Report>& own, bool own_is_new) {
  if (phase_ != Phase::pushing) return;
  if (own_is_new || std::exchange(lacks_own_, false)) own_ = own;
  const bool has_room = unconfirmed_bytes_ < unconfirmed_limit;
  fresh_.tasks += changes.tasks;
  fresh_.weight += changes.weight;
  if (!reading_ && unsent_.empty() && round_.empty() && changes.complete && fresh_.weight < unconfirmed_limit) {
    fresh_.results.insert(fresh_.results.end(), changes.results.begin(), changes.results.end());
    if (sent_ < ledger_.serial() && confirmed_ >= sent_) {
      Ledger::Changes fresh = std::exchange(fresh_, {});
      Page page{std::move(fresh.results)};
      for_each_among(ledger_.notes(), fresh.tasks, [&page](auto entry) { page.notes.push_back(entry->second); });
      send(std::move(page), ledger_.serial());
    } else if (own_) {
      office_.links.send(node_,
                         Entries{.job = ledger_.id(), .session = session_, .own = std::exchange(own_, std::nullopt)});
    }
    return;
  }
  unsent_ += std::exchange(fresh_, {}).tasks;
  if (!has_room || reading_) return;
  if (round_.empty()) {
    round_ = std::exchange(unsent_, {});
    round_serial_ = ledger_.serial();
  }
  reading_ = true;
  ledger_.read_page(round_, lifetime_.guard([this](Page page, TaskSet rest) {
    reading_ = false;
    round_ = std::move(rest);
    send(std::move(page), round_.empty() ? round_serial_ : 0);
    office_.touch(ledger_.id());
  }));
}

void Replica::send(Page page, std::uint64_t serial) {
  const LedgerSummary& summary = ledger_.summary();
  unconfirmed_bytes_ += weight_of(page);
  Entries entries{.job = ledger_.id(),
                  .session = session_,
                  .page = std::move(page),
                  .serial = serial > sent_ ? serial : 0,
                  .whole = serial == ledger_.serial(),
                  .migrations = summary.status.measures.migrations,
                  .deaths = summary.deaths,
                  .own = std::exchange(own_, std::nullopt)};
  sent_ = std::max(sent_, serial);
  if (told_.version != summary.standing.version) {
    Roster roster = ledger_.roster(Part::leads);
    if (std::ranges::equal(told_.keepers, summary.standing.keepers, {}, &Seat::node, &Seat::node))
      roster.passports = {};
    entries.roster = std::make_shared<const Roster>(std::move(roster));
    told_ = summary.standing;
  }
  office_.links.send(node_, std::move(entries));
}

}  // namespace potluck
// NOLINTEND(misc-no-recursion)
