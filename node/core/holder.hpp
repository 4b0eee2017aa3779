// Does as a job's lead says: takes on the tasks that it puts back, and gives up those that it has done with.
#pragma once

#include "node/core/balancer.hpp"

namespace potluck {

class Holder {
 public:
  Holder(Context& context, FileExchange& files, LocalQueue& queue, Reporter& reporter, Slots& slots, Courier& courier,
         Reservations& reservations, Balancer& balancer)
      : context_(context),
        files_(files),
        queue_(queue),
        reporter_(reporter),
        slots_(slots),
        courier_(courier),
        reservations_(reservations),
        balancer_(balancer) {}

  // From the lead, when that is this node.
  void enqueue(const Brief& brief, const TaskSet& tasks, std::span<const Repeat> repeats);
  void send_copy(const Brief& brief, Courier::Parcel parcel) { courier_.send(hold(brief), std::move(parcel)); }

  void on_ack(NodeId lead, const Ack& ack);

  // Takes a newer roster. The holding may be gone afterwards.
  void follow(Holding& holding, const RosterPtr& roster);
  void on_lead_found(Holding& holding);
  void on_lead_lost(Holding& holding) { slots_.stop_asking(holding); }
  void abandon(Holding& holding);

  // Starts nothing more, and returns to their leads the tasks that have not started.
  void begin_leaving();

 private:
  Holding& hold(const Brief& brief);
  void give_up(Holding& holding, const TaskSet& tasks);
  void set_bar(Holding& holding, Bar bar);

  Context& context_;
  FileExchange& files_;
  LocalQueue& queue_;
  Reporter& reporter_;
  Slots& slots_;
  Courier& courier_;
  Reservations& reservations_;
  Balancer& balancer_;
};

}  // namespace potluck
