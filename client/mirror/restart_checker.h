#pragma once

#include <atomic>
#include <mutex>

#include "client/mirror/check_state.h"
#include "client/mirror/repairer.h"

namespace precog::client {

// Notices that one shard's server has restarted or been replaced, and checks the keys written since
// its data's checkpoint, because a snapshot or a promoted replica may lack writes that are no
// longer pending. With no checkpoint it checks every key. One process does the work, and the others
// follow its progress in Redis.
//
// One thread calls check() and save_checkpoint(). The other members are thread-safe.
class RestartChecker {
 public:
  // Counts the connections that had been made when the server was last found checked. A restarted
  // server can be reached only by another.
  using Token = std::int64_t;

  RestartChecker(const MirrorOptions& options, const VersionedCopy& copy, std::size_t shard);

  // Take the token before a read, and ask afterwards whether a checked server answered it.
  Token token() const { return token_; }
  bool vouches_for(Token token) const;
  bool is_known_unchecked() const { return token_ == unchecked; }
  // GET, with the proof on the same connection. Nothing unless the server has been checked.
  std::optional<Result> read_if_checked(std::string_view key, const routing::TimeBudget& budget);

  // Goes on with the check for about `time_slice`. Returns whether the server needs none, and it is
  // this process's turn to save a checkpoint. Throws what the second store throws.
  bool check(Repairer& repairer, Duration time_slice);
  // Call it only after check() has returned true.
  void save_checkpoint(std::int64_t checkpoint);

 private:
  static constexpr Token never_seen = -1;
  static constexpr Token unchecked = -2;

  struct Observation {
    std::string run;
    std::string state;
    bool is_checked = false;
    Result read;
  };

  std::optional<Observation> observe(const routing::TimeBudget& budget,
                                     std::optional<std::string_view> key = {});
  CheckState first_state(std::int64_t checkpoint) const;
  bool check_changes(Repairer& repairer, CheckState& state);
  bool check_scanned_keys(Repairer& repairer, CheckState& state);
  bool verify(Repairer& repairer, std::string_view key, const CheckState& state);
  bool save(CheckState state);

  const MirrorOptions& options_;
  const VersionedCopy& copy_;
  const std::size_t shard_;
  const std::string state_key_;
  std::atomic<Token> token_{never_seen};
  std::mutex mutex_;
  std::string checked_run_;  // The last that was found checked. The mutex guards it.

  // The run id and the state, as check() last read or saved them.
  std::string run_;
  std::string stored_;
  Instant stored_since_;
  bool saved_here_ = false;
};

}  // namespace precog::client
