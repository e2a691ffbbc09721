#pragma once

#include <precog/verdict.h>

#include <optional>

#include "net/address.h"

// What a relay can tell from a shard's names.
namespace precog::agent {

// Whether it means something else on every host, as loopback and unix sockets do.
bool is_local_name(const std::string& name);

bool has_local_name(const Verdict& verdict);

// Removes the names that are valid only on this host. Returns false if none remain.
bool drop_local_names(Verdict& verdict);

// Whether one has the other's name, or they share an IP address. Two shards may well have another
// alias in common: loopback, or the host name of two machines made from one image.
bool same_shard(const Verdict& a, const Verdict& b);

// Where to probe a shard. Nothing if its name is not an address.
std::optional<Endpoint> address_of(const std::string& shard);

}  // namespace precog::agent
