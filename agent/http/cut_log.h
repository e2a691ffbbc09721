#pragma once

#include <list>
#include <map>
#include <memory>

#include "common/clock.h"
#include "models/ground_truth.h"

namespace precog::agent {

// One shard's cuts, each held against what then happened, by the same hindsight as in replay: a cut
// is right if a fault that it covers comes while it stands, and otherwise needless.
class CutLog {
 public:
  static constexpr std::size_t most_cuts = 16;
  static constexpr std::size_t most_causes = 16;  // Further ones are counted as "other".

  enum class Outcome : std::uint8_t {
    open,
    right,
    needless,
    ordered,    // By an operator.
    prevented,  // No fault came, but obeying the cut may be why.
    unseen,     // The agent lacks the samples to tell.
  };

  struct Cut {
    Instant began;
    std::optional<Instant> ended;
    Scope scope = Scope::reads;  // The widest.
    bool shadow = false;
    bool forecast = false;
    std::string headline;
    std::string cause;
    std::string evidence;
    std::string sequel;  // The cause that it turned into, or what was learned afterwards.
    Outcome outcome = Outcome::open;
    Outcome without_fault = Outcome::needless;
  };

  struct Kind {
    std::string cause;
    bool shadow = false;
    auto operator<=>(const Kind&) const = default;
  };
  struct Totals {
    double cuts = 0;
    double seconds = 0;
    double right = 0;
    double needless = 0;
  };

  void observe(Instant now, const models::Sample& sample, Duration deadline);
  void judge(Instant now, const Verdict& verdict);
  // Samples were lost, or the deadline has changed.
  void lose_sight();

  const std::list<Cut>& cuts() const { return cuts_; }  // Newest first.
  // The seconds are counted up to the last verdict, which for a standing cut is a recent renewal.
  const std::map<Kind, Totals>& totals() const { return totals_; }

 private:
  void follow_standing_cuts(Instant now, const Verdict& verdict);
  void open(Instant now, const Verdict& verdict);
  void close(Instant now, Cut& cut);
  void look_for_faults();
  Totals& totals_of(const Cut& cut);

  std::unique_ptr<models::GroundTruth>
      ground_truth_;  // From the first sample that shows a contact.
  std::list<Cut> cuts_;
  Cut* leading_ = nullptr;  // Of the standing cuts, the one that the last verdict speaks of.
  Instant judged_at_;
  std::map<Kind, Totals> totals_;
};

}  // namespace precog::agent
