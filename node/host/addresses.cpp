#include "node/host/addresses.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>

#include <array>

#include "node/host/posix.hpp"
#include "protocol/limits.hpp"
#include "protocol/units.hpp"

namespace potluck::host {
namespace {

Address in_digits(const sockaddr* address) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  const socklen_t size = address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  return {host.data(), static_cast<std::uint16_t>(parse_number(port.data()).value_or(0))};
}

Address address_from(int (*query)(int, sockaddr*, socklen_t*), int socket) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  query(socket, reinterpret_cast<sockaddr*>(&storage), &size);
  return in_digits(reinterpret_cast<sockaddr*>(&storage));
}

std::vector<Address> interface_addresses(bool with_ipv6) {
  ifaddrs* first = nullptr;
  check(getifaddrs(&first), "list the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  std::vector<Address> found;
  for (const ifaddrs* each = first; each != nullptr && found.size() < limits::addresses; each = each->ifa_next) {
    if (each->ifa_addr == nullptr || (each->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) != IFF_RUNNING) continue;
    const int family = each->ifa_addr->sa_family;
    if (family != AF_INET && (family != AF_INET6 || !with_ipv6)) continue;
    // A scoped address means nothing on another machine.
    if (Address address = in_digits(each->ifa_addr); !address.host.contains('%')) found.push_back(std::move(address));
  }
  return found;
}

}  // namespace

Address local_address(int socket) { return address_from(getsockname, socket); }
Address remote_address(int socket) { return address_from(getpeername, socket); }

bool is_loopback(const Address& address) {
  return address.host.starts_with("127.") || address.host == "::1" || address.host == "localhost";
}

std::vector<Address> addresses_to_advertise(const Address& listened, std::vector<Address> chosen) {
  const bool wildcard = listened.host == "0.0.0.0" || listened.host == "::";
  if (chosen.empty() && wildcard) chosen = interface_addresses(listened.host == "::");
  if (chosen.empty()) chosen.push_back({wildcard ? "127.0.0.1" : listened.host});
  for (Address& address : chosen) {
    if (address.port == 0) address.port = listened.port;
  }
  return chosen;
}

}  // namespace potluck::host
