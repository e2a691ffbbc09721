#pragma once

#include <list>
#include <map>
#include <memory>

#include "common/time.h"
#include "models/ground_truth.h"

namespace precog::agent {

// One shard's recent cuts, each judged against the same ground truth as in replay. A cut is right
// if a fault that it covers occurs while it is in force, and otherwise needless.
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
    unseen,     // The agent lacks the samples to judge it.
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
    std::string follow_up;  // The cause that it turned into, or what was learned afterwards.
    Outcome outcome = Outcome::open;
    Outcome outcome_without_fault = Outcome::needless;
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
  void observe(Instant now, const Verdict& verdict);
  // Call when samples were lost or the deadline has changed. No open cut can then be called
  // needless.
  void forget_samples();

  const std::list<Cut>& cuts() const { return cuts_; }  // Newest first.
  // The seconds are counted up to the last verdict, which for an open cut is a recent renewal.
  const std::map<Kind, Totals>& totals() const { return totals_; }

 private:
  void update_open_cuts(Instant now, const Verdict& verdict);
  void open(Instant now, const Verdict& verdict);
  void close(Instant now, Cut& cut);
  void look_for_faults();
  Totals& totals_of(const Cut& cut);

  // Null until a sample shows the state of the connection.
  std::unique_ptr<models::GroundTruth> ground_truth_;
  std::list<Cut> cuts_;
  Cut* current_ = nullptr;  // The open cut that the last verdict describes.
  Instant last_verdict_at_;
  std::map<Kind, Totals> totals_;
};

}  // namespace precog::agent
