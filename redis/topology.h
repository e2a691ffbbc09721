#pragma once

#include <precog/reply.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "net/address.h"

// Which servers there are and which of them are primaries, as Redis Cluster or Sentinel reports it.
namespace precog {

inline constexpr std::size_t slot_count = 16384;

// A key's slot in a Cluster. Only its hash tag counts, if it has one: "user" in "{user}:name".
std::uint16_t key_slot(std::string_view key);
std::string_view hash_tag(std::string_view key);  // All of a key that has none.

struct SlotRange {
  std::uint16_t first = 0;
  std::uint16_t last = 0;  // Included.

  bool operator==(const SlotRange&) const = default;
};

struct Member {
  Endpoint endpoint;                     // Where clients are told to connect.
  std::vector<std::string> other_names;  // By ip or announced host name, as Endpoint::name().
  bool answered = false;                 // This is the Cluster node at Topology::asked.
  bool failed = false;                   // The Cluster agrees, or the Sentinel asked thinks so.

  bool operator==(const Member&) const = default;
};

struct Group {
  std::string name;  // The Sentinel set's. In a Cluster, the node id of the present primary.
  Member primary;
  std::vector<Member> replicas;  // In order of name.
  std::vector<SlotRange> slots;  // None under Sentinel, or for a primary that serves none.
  std::uint64_t epoch = 0;       // Grows with each failover.

  bool operator==(const Group&) const = default;
};

struct Topology {
  std::vector<Group> groups;  // In order of name.
  Endpoint asked;             // The node or Sentinel whose view this is.

  bool operator==(const Topology&) const = default;
};

// From CLUSTER NODES, and CLUSTER SLOTS, which alone shows whether clients are to use host names
// and may be any other reply if it was refused. A line that cannot be read is left out, as is a
// node with no address or in its handshake. A replica whose primary is left out stands as a group
// of its own with no slots.
Topology parse_cluster(std::string_view nodes, const Reply& slots, const RedisAddress& asked);

// From one entry of SENTINEL MASTERS, and SENTINEL REPLICAS for it. A replica that this Sentinel
// has promoted is the primary, though the Sentinel says so only when its failover ends.
std::optional<Group> parse_sentinel_set(const Reply& primary, const Reply& replicas);

// From SENTINEL SENTINELS or REPLICAS.
std::vector<Member> parse_sentinel_members(const Reply& members);

// A field of an entry in Sentinel's replies; empty if there is none.
std::string_view sentinel_field(const Reply& entry, std::string_view name);

// MOVED or ASK: the command did not run, and should go elsewhere.
struct Redirection {
  bool is_moved = false;  // MOVED. ASK holds for one command, which must follow ASKING.
  std::uint16_t slot = 0;
  Endpoint target;
};

std::optional<Redirection> parse_redirection(const Reply& reply, const Endpoint& asked);

}  // namespace precog
