#pragma once

#include <precog/verdict.h>

namespace precog {

// One message of a stream, as plain C++. precog/v1/verdicts.proto documents every field.
struct Update {
  std::vector<Verdict> verdicts;
  std::vector<std::string> unknown_shards;
  bool snapshot = false;
  std::uint64_t agent_id = 0;

  bool is_heartbeat() const { return !snapshot && verdicts.empty() && unknown_shards.empty(); }
};

// The shard's name, then its aliases.
std::vector<std::string> all_names(const Verdict& verdict);

// A blind verdict for the same shard. It keeps only the names, cluster and deadline of `last`.
Verdict blinded(const Verdict& last, std::string cause, std::string evidence);
// The blind verdict that replaces a cut whose lease has expired.
Verdict lapsed(const Verdict& cut);

}  // namespace precog
