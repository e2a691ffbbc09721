#pragma once

#include <precog/store.h>

#include "client/mirror/mirror.h"
#include "client/store/classifier.h"
#include "client/store/coalescer.h"
#include "client/store/failover.h"
#include "client/store/fallback_budget.h"
#include "client/store/fleet.h"

namespace precog {

class Store::Impl {
 public:
  explicit Impl(StoreOptions options);

  Gate& gate() { return fleet_.gate(); }
  std::string shard_of(std::string_view key);

  // Any command, which goes to Redis alone. In store.cc.
  Result call(Command command, const CallOptions& options);
  std::vector<Result> pipeline(std::span<const std::vector<std::string_view>> commands,
                               const CallOptions& options);

  // Whole values, which may also live in an origin or a second store. In store_values.cc.
  Result get(std::string_view key, const CallOptions& options);
  Result write(std::string_view key, std::optional<std::string_view> value,
               const CallOptions& options);

 private:
  // Where a command goes and what it does. It has no key if no server would say.
  struct Plan {
    std::optional<std::string_view> key;
    Scope scope = Scope::reads;
    bool blocks = false;
  };

  client::RequestOptions terms_of(Scope scope, const CallOptions& options) const;
  Plan plan(Command command, const CallOptions& options, const routing::TimeBudget& budget,
            std::optional<Result>& failure);
  std::string_view key_of(Command command, const CommandTraits& traits, const CallOptions& options);
  void refuse_if_mirrored(Command command, const CommandTraits& traits) const;
  client::Rescue own_fallback(const CallOptions& options);
  Result run(std::string_view key, Command command, const client::RequestOptions& terms,
             const CallOptions& options, const client::Rescue& rescue);

  Result get_mirrored(std::string_view key, const client::RequestOptions& terms,
                      const CallOptions& options);
  Result load_mirrored(std::string_view key, Instant deadline, bool fill);
  Result load_from_origin(std::string_view key, Instant deadline, const client::Node* fill);
  Result write_everywhere(Command command, const client::RequestOptions& terms, bool needs_all);

  const StoreOptions options_;
  const std::string cache_ttl_;
  client::Fleet fleet_;
  client::Classifier classifier_{fleet_};
  client::FallbackBudget budget_;
  client::Coalescer loads_;
  std::unique_ptr<client::Mirror> mirror_;
};

}  // namespace precog
