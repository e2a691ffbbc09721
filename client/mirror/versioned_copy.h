#pragma once

#include <precog/store_types.h>

#include "client/store/key_router.h"
#include "client/store/server.h"

namespace precog::client {

inline constexpr std::string_view mirror_key_prefix = "precog:mirror:";

// Redis's copy of the mirrored keys. Each is written under a version check, so that an older record
// never replaces a newer one. Thread-safe.
class VersionedCopy {
 public:
  // Both must outlive this.
  VersionedCopy(const MirrorOptions& options, const KeyRouter& router)
      : options_{options}, router_{router} {}

  bool covers(std::string_view key) const;
  std::size_t shard_count() const { return router_.routes().size(); }
  std::size_t shard_of(std::string_view key) const {
    return &router_.route(key) - router_.routes().data();
  }
  Server& primary(std::size_t shard) const { return server_of(router_.routes()[shard].primary); }

  // Leaves Redis with this record or a newer one. A key that has no record is left alone. The
  // second store has the data, so this is never held, and gives way to any cut.
  Result write(std::string_view key, const SecondStore::Record& record,
               const routing::TimeBudget& budget) const;
  // Tells the second store that Redis has this version. Returns why that failed, if it did. The key
  // then stays pending and is written again, which does no harm.
  std::string clear_pending(std::string_view key, std::int64_t version, Instant deadline) const;
  // Both are always safe: a miss is read from the second store, and so is a key with no version
  // before it is written. After remove(), no record that was read earlier can come back.
  Result forget_version(std::string_view key, const routing::TimeBudget& budget) const;
  Result remove(std::string_view key, const routing::TimeBudget& budget) const;

  Result read(std::string_view key, const routing::TimeBudget& budget) const;
  // Sends reads together on one connection, and never holds or retries them.
  std::vector<Result> read_all(std::size_t shard,
                               std::span<const std::vector<std::string_view>> commands,
                               const routing::TimeBudget& budget) const;
  // Leaves out the changes whose versions the shard shows that it has applied.
  std::vector<SecondStore::Change> not_applied(std::size_t shard,
                                               std::vector<SecondStore::Change> changes,
                                               const routing::TimeBudget& budget) const;

 private:
  Result run_script(std::string_view key, const SecondStore::Record& record, std::string_view claim,
                    const routing::TimeBudget& budget) const;

  const MirrorOptions& options_;
  const KeyRouter& router_;
};

}  // namespace precog::client
