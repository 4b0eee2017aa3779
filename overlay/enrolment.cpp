#include "overlay/enrolment.hpp"

#include <algorithm>

#include "protocol/limits.hpp"
#include "protocol/text.hpp"

namespace potluck {
namespace {

// An expired ticket is remembered this long, to tell its bearer why it no longer works.
constexpr Duration ticket_memory = 24h * 30;

}  // namespace

Enrolment::Enrolment(Context& context, View& view, Links& links, std::vector<IssuedTicket> tickets, Save save)
    : context_(context), view_(view), links_(links), tickets_(std::move(tickets)), save_(std::move(save)) {}

void Enrolment::invite(const request::Invite& request, Respond respond) {
  const Member& self = *context_.identity.member();
  if (self.certificate.role != Role::admin) {
    respond(Refusal{"only an admin can invite; run `potluck invite` on one (`potluck nodes` shows the roles)"});
  } else if (self.profile.addresses.empty()) {
    respond(
        Refusal{"nobody could reach this node to use a ticket; give it a port with `potluck up --listen HOST:PORT`"});
  } else if (self.passport.chain.size() == limits::certificate_chain) {
    respond(Refusal{"this admin is too many invitations away from the founder; invite from an earlier admin"});
  } else {
    const WallTime now = context_.agenda.wall();
    std::erase_if(tickets_, [now](const IssuedTicket& old) { return old.expires + ticket_memory < now; });
    Ticket ticket{self.id, context_.crypto.new_secret(), self.profile.addresses};
    tickets_.push_back(
        {context_.crypto.hash(ticket.secret.view()), request.role, request.uses, now + request.lifetime});
    save_([respond = std::move(respond), ticket = std::move(ticket)] { respond(ticket); });
  }
}

void Enrolment::on_stranger(const StrangerNews& news) {
  if (joining_ && joining_->link == news.link) {
    continue_joining(*joining_, news);
  } else if (const auto* enrol = news.message ? std::get_if<Enrol>(&*news.message) : nullptr) {
    honour(news.link, *news.stranger, *enrol);
  } else if (news.stranger) {
    context_.log.push_back(sprint("refused {}: it is of another pool", cited(news.stranger->profile.name)));
    links_.dismiss_stranger(news.link, "the two nodes are of different pools");
  }
}

void Enrolment::honour(LinkId link, const Member& stranger, const Enrol& enrol) {
  const auto refuse = [&](const std::string& reason) {
    context_.log.push_back(sprint("refused {}: {}", cited(stranger.profile.name), reason));
    links_.dismiss_stranger(link, reason);
  };
  const auto ticket =
      std::ranges::find(tickets_, context_.crypto.hash(enrol.secret.view()), &IssuedTicket::secret_hash);
  if (ticket == tickets_.end()) {
    refuse("the ticket is not known");
    return;
  }
  // A node whose first try was cut off may try again.
  const bool again = std::ranges::find(ticket->redeemed_by, stranger.id) != ticket->redeemed_by.end();
  if (context_.agenda.wall() >= ticket->expires) {
    refuse("the ticket has expired");
  } else if (!again && ticket->redeemed_by.size() >= ticket->uses) {
    refuse("the ticket has been used");
  } else {
    if (!again) ticket->redeemed_by.push_back(stranger.id);
    context_.log.push_back(sprint("enrolled {} as {}", cited(stranger.profile.name), to_string(ticket->role)));
    save_([this, link, chain = context_.identity.certify(stranger.certificate.keys, ticket->role)] {
      links_.tell_stranger(link, Enrolled{chain});
      links_.dismiss_stranger(link, "enrolled");
    });
  }
}

void Enrolment::join(Ticket ticket, Respond respond) {
  if (joining_) {
    respond(Refusal{"this node is joining a pool already"});
  } else if (ticket.issuer == context_.self()) {
    respond(Refusal{"this node issued the ticket; use it on another machine, or here with another --home"});
  } else {
    call_next(joining_.emplace(Joining{std::move(ticket), std::move(respond)}));
  }
}

void Enrolment::call_next(Joining& joining) {
  if (joining.failures.size() < joining.ticket.addresses.size()) {
    joining.link = links_.call_stranger(joining.ticket.addresses[joining.failures.size()]);
    return;
  }
  finish(joining, Refusal{sprint("cannot reach the node that issued the ticket ({}); check that it is up and that no "
                                 "firewall blocks its port",
                                 potluck::join(joining.failures, "; "))});
}

void Enrolment::continue_joining(Joining& joining, const StrangerNews& news) {
  if (!news.stranger || news.stranger->id != joining.ticket.issuer) {
    links_.dismiss_stranger(news.link, "wrong address");
    joining.failures.push_back(sprint("{}: {}", printable(to_string(joining.ticket.addresses[joining.failures.size()])),
                                      news.stranger ? "another node answers there" : news.reason));
    call_next(joining);
  } else if (news.message) {
    if (const auto* enrolled = std::get_if<Enrolled>(&*news.message)) {
      adopt(joining, news.stranger, enrolled->chain);
    } else if (const auto* goodbye = std::get_if<Goodbye>(&*news.message)) {
      finish(joining, Refusal{sprint("{}; ask for a new one (`potluck invite`)", printable(goodbye->reason))});
    }
  } else if (context_.identity.shares_pool_with(*news.stranger)) {
    view_.learn(news.stranger, true);  // The ticket is not needed, but the address may be.
    finish(joining, Done{});
  } else if (!view_.peers().empty()) {
    finish(joining, Refusal{"this node is in another pool; to be in both, give the new node a --home of its own"});
  } else {
    // Only now, with the issuer's key proven, does the secret leave this node.
    links_.tell_stranger(news.link, Enrol{joining.ticket.secret});
  }
}

void Enrolment::adopt(Joining& joining, const MemberPtr& issuer, std::vector<Signed> chain) {
  if (!context_.identity.adopt(std::move(chain))) {
    finish(joining, Refusal{"the issuer sent a certificate that is not valid"});
    return;
  }
  if (const auto link = std::exchange(joining.link, std::nullopt)) links_.dismiss_stranger(*link, "enrolled");
  links_.drop_all("it joined another pool");
  tickets_.clear();
  view_.clear();
  view_.learn(issuer, true);
  save_([] {});
}

void Enrolment::on_settled_with(NodeId peer) {
  if (joining_ && !joining_->link && joining_->ticket.issuer == peer) finish(*joining_, Done{});
}

void Enrolment::finish(Joining& joining, Reply::Body reply) {
  if (joining.link) links_.dismiss_stranger(*joining.link, "done");
  save_([respond = std::move(joining.respond), reply = std::move(reply)] { respond(reply); });
  joining_.reset();
}

}  // namespace potluck
