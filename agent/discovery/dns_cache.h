#pragma once

#include <map>

#include "common/time.h"
#include "net/resolve.h"

namespace precog::agent {

// The addresses of host names. It never waits for DNS, and keeps the last answer if a lookup fails.
class DnsCache {
 public:
  // Empty until it is known, and for a name that stands for several servers. Starts a lookup.
  std::vector<Endpoint> find(const Endpoint& endpoint);
  // Forgets the names that were not asked for since the last call.
  void forget_unused();
  // Takes in answers, and repeats old lookups. Returns whether any name has new addresses.
  bool refresh(Instant now);

 private:
  struct Entry {
    std::vector<std::string> hosts;
    Resolution lookup;
    Instant repeat_at;
    bool used = false;
  };

  std::map<std::string, Entry> entries_;
};

}  // namespace precog::agent
