#include "proto/update.h"

namespace precog {

std::vector<std::string> all_names(const Verdict& verdict) {
  std::vector names{verdict.shard};
  names.append_range(verdict.aliases);
  return names;
}

Verdict blinded(const Verdict& last, std::string cause, std::string evidence) {
  return {.state = State::blind,
          .cause = std::move(cause),
          .evidence = std::move(evidence),
          .shard = last.shard,
          .aliases = last.aliases,
          .cluster = last.cluster,
          .deadline = last.deadline};
}

Verdict lapsed(const Verdict& cut) {
  return blinded(cut, "lease_lapsed", "the agent did not renew its cut");
}

}  // namespace precog
