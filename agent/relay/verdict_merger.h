#pragma once

#include <set>
#include <unordered_map>

#include "agent/relay/lost_shard_detector.h"
#include "agent/relay/report_index.h"
#include "proto/update.h"

namespace precog::agent {

// A relay's decisions: what its upstreams say goes in, and what to publish comes out. It has no
// clock, socket or thread. Upstreams are known by their addresses, and the shards that this agent
// watches itself come from the upstream "".
class VerdictMerger {
 public:
  // Then a lost agent's shards are withdrawn, whether they answer or not.
  static constexpr Duration forget_after = std::chrono::minutes{10};

  struct SinkEvent {
    std::vector<Verdict> verdicts;
    std::vector<std::string> withdrawn;  // To be passed on after the verdicts.
  };

  explicit VerdictMerger(std::uint64_t agent_id) : agent_id_{agent_id} {}

  // `nearby` is whether the upstream is on this host. Any update ends a silence. Returns the shards
  // left out because their names mean nothing here.
  std::vector<std::string> hear(const std::string& upstream, bool nearby, Update update,
                                Instant now);
  void lose(const std::string& upstream, const UpstreamReport::Loss& loss);
  // It is no longer an upstream, so its shards are withdrawn and not probed.
  void remove(const std::string& upstream);
  // Whether to mark all that it relays as not to be enforced.
  void set_shadow(bool shadow);

  LostShardDetector& inquests() { return inquests_; }

  // To be called after any of the above, and at next_due().
  SinkEvent take_news(Instant now);
  Instant next_due() const { return due_.empty() ? Instant::max() : due_.begin()->first; }
  bool empty() const { return dossiers_.empty() && records_.empty() && inquests_.empty(); }

 private:
  using Id = ReportIndex::Id;

  // A verdict with its lease as a point in time.
  struct Word {
    Verdict verdict;
    Instant lapses_at = Instant::max();
    bool operator==(const Word&) const = default;
  };

  struct Record {
    std::optional<Word> told;
    std::string inquest;               // The shard's name there, or empty.
    std::vector<std::string> tracked;  // Its names in the ReachabilityTracker.
    Instant due = Instant::max();
  };

  // False if the shard has no name that means anything here.
  bool admit(const std::string& upstream, bool nearby, Verdict verdict, Instant now);
  void retract(const std::string& upstream, const std::string& name);
  void settle(Id id, Instant now, SinkEvent& news);
  std::optional<Word> decide(Id id, Instant now);
  void track_reach(const ShardReports& dossier, Record& record);
  void forget_lost(Id id, bool superseded, Instant now);
  Word merge(const std::vector<const UpstreamReport*>& chosen, Instant now) const;
  LostShardDetector::Finding inquire(Record& record, const UpstreamReport& lost, Instant now);
  Word speak_for_lost(Id id, const UpstreamReport& lost, Instant now);
  Word pass_on(const UpstreamReport& claim, Instant now) const;
  Word sign(Word word) const;
  void end_inquest(Record& record);
  static Verdict with_lease(const Word& word, Instant now);

  std::uint64_t agent_id_;
  bool shadow_ = false;
  ReportIndex dossiers_;
  std::set<std::string> silent_upstreams_;
  std::unordered_map<Id, Record> records_;
  std::set<std::pair<Instant, Id>> due_;
  LostShardDetector inquests_;
};

}  // namespace precog::agent
