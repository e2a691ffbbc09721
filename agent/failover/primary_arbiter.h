#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "agent/failover/server_index.h"

namespace precog::agent {

// Keeps each set to one primary. Where two servers of a set both call themselves primaries, it cuts
// the writes of the one that has been replaced, or warns of both if nothing ranks them. A cut
// stands only while the other server works as a primary and is not deposed itself, so the last
// working primary is never cut. It has no clock, socket or thread.
class PrimaryArbiter {
 public:
  // A handover by hand, or a Sentinel's announcement, takes less than this.
  static constexpr Duration warn_after = 1s;
  // If a successor is away for longer, applications may have gone back to the old primary.
  static constexpr Duration forget_successor_after = 10s;
  // Sentinel confirms a promotion in about a second. If it has not by then, it may never.
  static constexpr Duration nomination_lasts = 1800ms;

  struct Changes {
    std::vector<Verdict> verdicts;
    std::vector<std::string> log_lines;
    // Sentinel's primaries that have just lost a replica, which is how a failover first shows.
    // Their Sentinels are to be asked for a nominee.
    std::vector<std::string> losing_replicas;
  };

  void accept(const Verdict& verdict, Instant now);
  void withdraw(const std::string& shard);
  // By shard. Replaces all earlier listings.
  void set_listings(std::map<std::string, Listing> listings);

  // The servers to ask directly, each with the shard on whose account it is asked: a primary's
  // listed or nominated successor that no verdict covers, and a Cluster node that has turned
  // primary ahead of its listing.
  const std::map<std::string, std::string>& servers_to_ask() const { return to_ask_; }
  // What such a server said. The verdict is blind if it did not answer.
  void accept_answer(const Verdict& verdict, Instant now);
  // A Sentinel is promoting `nominee` in the place of `shard`.
  void accept_nominee(const std::string& shard, const std::string& nominee, Instant now);

  // To be called after any of the above, and at next_due().
  Changes take_changes(Instant now);
  Instant next_due() const { return contested_.empty() ? Instant::max() : review_at_; }

 private:
  struct Ruling {
    enum class Kind : std::uint8_t { none, unranked, deposed };
    Kind kind = Kind::none;
    std::string other;  // The other primary.
    bool operator==(const Ruling&) const = default;
  };
  struct Server : ServerHistory {
    std::optional<Verdict> original;  // Absent for a server that is only asked directly.
    Instant received_at;
    std::optional<std::string> nominee;
    Instant nominated_until;
    Ruling ruling;
    std::optional<Instant> unranked_since;
    std::optional<Term> published_term;
    Instant renew_at;
    bool must_publish = false;
    bool has_lost_replica = false;
  };

  Server& server_called(const std::string& name);
  void note_change(const Server& server);
  void forget(const std::string& name);
  void review(Server& server, Instant now, Changes& changes);
  Ruling rule_on(Server& server, Instant now);
  void look_for_successor(Server& elder, const Server& heir) const;
  const Server* working_successor(Server& elder, Instant now) const;
  const Server* primary_of(const Server& replica) const;
  void choose_servers_to_ask(Instant now);
  static bool may_prevail(const Server& server, Instant now);
  static Verdict with_ruling(const Server& server, Instant now);

  std::unordered_map<std::string, Server> servers_;
  std::map<std::string, Listing> listings_;
  ServerIndex index_;
  std::set<std::string> changed_;    // To be reviewed at once.
  std::set<std::string> contested_;  // To be reviewed at `review_at_` too.
  Instant review_at_;
  std::map<std::string, std::string> to_ask_;
};

}  // namespace precog::agent
