#pragma once

#include <precog/verdict.h>

#include <optional>
#include <string>
#include <vector>

#include "agent/failover/listing.h"
#include "common/time.h"

namespace precog::agent {

// A shorter fault is a stall. It neither explains a failover nor undoes one.
inline constexpr Duration shortest_outage = 1s;

// What is remembered of one server, to rank it against other primaries. The role and the lineage
// are the last that were known, since a server that is down reports neither.
struct ServerHistory {
  // A promotion that was seen to happen.
  struct Promotion {
    Instant at;
    std::uint64_t replicas = 0;  // Those that followed this server already.
  };
  // The replica that took over from this server, where no Sentinel or Cluster says so.
  struct Successor {
    std::string name;
    bool needs_outage = false;  // It stands only if the present fault proves to be an outage.
    std::optional<Instant> missing_since;
  };

  void observe(const Verdict& verdict, Instant now);
  void set_listing(std::optional<Listing> latest);

  bool is_primary() const { return role == Role::primary; }
  // Whether it answers as a primary, or did within `shortest_outage`.
  bool is_working_primary(Instant now) const { return is_primary() && now < working_until; }
  bool is_listed_as_replica() const { return listing && listing->primary != name; }
  bool has_had_id(std::uint64_t id) const;

  std::string name;
  Role role = Role::unknown;
  Lineage lineage;
  std::vector<std::uint64_t> past_ids;  // The last few that it has had in its present role.
  std::optional<Promotion> promotion;
  std::optional<Successor> successor;

  std::optional<Listing> listing;
  std::optional<Term> term;
  // The epoch in which it was last promoted or named the primary. A listing that is no newer may
  // come from a Sentinel that lags.
  std::optional<std::uint64_t> claim_epoch;

  Instant working_until = Instant::min();
  std::optional<Instant> down_since;
  std::uint64_t id_before_fault = 0;

 private:
  void observe_health(const Verdict& verdict, Instant now);
  void observe_lineage(Role latest_role, const Lineage& latest, Instant now);
  void apply_listing();
};

// Whether `heir` was a replica of `elder`, or of the process that `elder` had before a restart,
// until it was promoted.
bool descends_from(const ServerHistory& heir, const ServerHistory& elder);

// Whether two primaries hold what should be one copy of the data.
bool are_of_one_set(const ServerHistory& a, const ServerHistory& b);

// Whether Sentinel or a Cluster has put `heir` in the place of `elder`.
bool was_elected_over(const ServerHistory& heir, const ServerHistory& elder);

}  // namespace precog::agent
