// What a task's past means for its next attempt.
#pragma once

#include "node/core/claims.hpp"
#include "node/core/ledger.hpp"

namespace potluck {

// A node that dies within this time of starting a task may have died of it.
inline constexpr Duration fatal_age = 60s;

bool is_suspect(const Note& note);
Repeat repeat_of(const Note& note);
std::vector<Repeat> repeats_among(const Ledger& ledger, const TaskSet& tasks);

// What a setback adds to its task's note. After all but a node's unfitness, the next attempt has a new number.
Note note_after(Task task, Setback setback, const JobSpec& spec);

// Enters a setback for each task that a holder had begun when it went.
void record_losses(Ledger& ledger, const Claims::Holder& holder, PeerDown::Cause cause, const Agenda& agenda);

// The holder has been heard from, so it did not die in this life of its.
void retract_death(Ledger& ledger, const Member& holder);

// Whether the failure was counted already, or came before a `retry`.
bool is_spent(const Note& note, const Result& failure);
bool may_retry(const Note& note, const JobSpec& spec);

// The nodes that a task has brought down, if there are enough of them to give it up. The more other nodes have
// died during the job, the more it takes.
std::vector<std::string> victims_of(const Note& note, const Ledger& ledger);

// Grows with each node that was lost under the task.
Duration pause_before_restart(const Note& note);

// The note with which a task starts over after a `retry`.
Note reopened(const Result& failure);

}  // namespace potluck
