// What a node tells others about where it listens.
#pragma once

#include <vector>

#include "protocol/member.hpp"

namespace potluck::host {

Address local_address(int socket);
Address remote_address(int socket);
bool is_loopback(const Address& address);

// `chosen` if the user chose any, else the address that is listened on, or each that a wildcard stands for.
std::vector<Address> addresses_to_advertise(const Address& listened, std::vector<Address> chosen);

}  // namespace potluck::host
