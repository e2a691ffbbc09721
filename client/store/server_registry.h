#pragma once

#include <precog/gate.h>
#include <precog/store_types.h>

#include <condition_variable>
#include <map>

#include "client/store/key_router.h"
#include "client/store/server.h"
#include "client/store/snapshot_cell.h"

namespace precog::client {

using Servers = std::map<std::string, std::shared_ptr<Server>>;  // By name.

// A store's servers at one moment, and the routes to them.
struct RoutingTable {
  Servers servers;
  KeyRouter router;
  bool is_placeholder = false;  // The first topology has not arrived yet.
};

// Keeps a store's servers and their gates, and publishes its routing table. Thread-safe, except
// that one thread at a time may call set_servers() and publish().
class ServerRegistry {
 public:
  // A server that has left is closed when the last snapshot that holds it is gone.
  using Snapshot = SnapshotCell<RoutingTable>::View;
  using VerdictListener = std::function<void(const std::string& server, const Verdict&)>;

  // Publishes the options' fixed shards, if they have any. `options` must outlive this.
  explicit ServerRegistry(const StoreOptions& options);

  Gate& gate() { return gate_; }
  Snapshot snapshot() { return table_.view(); }
  // As above, but waits for a part of `budget` if the first topology has not arrived.
  Snapshot snapshot(const routing::TimeBudget& budget);
  std::shared_ptr<Server> find(const std::string& name);

  // For a Redis address or URL, with the store's TLS files and password.
  ConnectionSettings settings_for(std::string_view address);
  // Gives the gate these servers and no others. One that is already known keeps its connections.
  Servers set_servers(const std::vector<ConnectionSettings>& settings);
  // A primary that the new table drops is deposed, which releases the calls that wait for it.
  void publish(RoutingTable table);

  // The listener runs on the gate's thread, and never after it has been replaced.
  void set_verdict_listener(VerdictListener listener);

 private:
  GateOptions gate_options();
  void publish_fixed_shards();

  const StoreOptions& options_;
  std::optional<TlsContext> tls_;
  SnapshotCell<RoutingTable> table_;
  std::mutex publish_mutex_;
  std::condition_variable published_;
  std::mutex listener_mutex_;
  VerdictListener listener_;
  Gate gate_;  // Last, because its thread uses the rest.
};

}  // namespace precog::client
