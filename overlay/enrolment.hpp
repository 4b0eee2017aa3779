// Tickets: issuing them, honouring them, and redeeming one at another pool's admin.
#pragma once

#include <functional>

#include "overlay/links.hpp"
#include "protocol/records.hpp"

namespace potluck {

class Enrolment {
 public:
  // Stores the membership as it now stands, and calls back once that is durable.
  using Save = std::function<void(std::function<void()>)>;
  using Respond = std::function<void(Reply::Body)>;

  Enrolment(Context& context, View& view, Links& links, std::vector<IssuedTicket> tickets, Save save);

  [[nodiscard]] const std::vector<IssuedTicket>& tickets() const { return tickets_; }

  void invite(const request::Invite& request, Respond respond);
  void join(Ticket ticket, Respond respond);

  void on_stranger(const StrangerNews& news);

  // Joining is over once the issuer has told of the pool, or has gone.
  void on_settled_with(NodeId peer);

 private:
  struct Joining {
    Ticket ticket;
    Respond respond;
    std::optional<LinkId> link;  // None once enrolled.
    std::vector<std::string> failures;
  };

  void honour(LinkId link, const Member& stranger, const Enrol& enrol);
  void call_next(Joining& joining);
  void continue_joining(Joining& joining, const StrangerNews& news);
  void adopt(Joining& joining, const MemberPtr& issuer, std::vector<Signed> chain);
  void finish(Joining& joining, Reply::Body reply);

  Context& context_;
  View& view_;
  Links& links_;
  std::vector<IssuedTicket> tickets_;
  Save save_;
  std::optional<Joining> joining_;
};

}  // namespace potluck
