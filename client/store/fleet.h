#pragma once

#include <precog/gate.h>
#include <precog/store_types.h>

#include <condition_variable>
#include <map>

#include "client/store/node.h"
#include "client/store/router.h"
#include "client/store/snapshot_cell.h"
#include "redis/topology_watcher.h"

namespace precog::client {

class Discovery;

// A store's servers, and the routes to them, which may follow a Cluster or Sentinel. Thread-safe.
class Fleet {
 public:
  using Nodes = std::map<std::string, std::shared_ptr<Node>>;

  struct Layout {
    Nodes nodes;
    Router router;
    bool awaited = false;  // The first topology is still on its way.
  };
  // A server that has left is closed when the last view of it is gone.
  using View = SnapshotCell<Layout>::View;

  // `options` must outlive this.
  explicit Fleet(const StoreOptions& options);
  ~Fleet();

  Gate& gate() { return gate_; }
  bool discovers() const { return source_.has_value(); }
  bool is_cluster() const { return !options_.cluster.empty(); }
  // Whether it matters which key a command has.
  bool partitioned() const;

  View view() { return layout_.view(); }
  // Gives the first topology a part of `allowance` to arrive in.
  View view(const routing::TimeBudget& budget);
  std::shared_ptr<Node> find(const std::string& name);

  // Only for a fleet that discovers.
  void refresh_soon();
  // `error` says why there are no groups, if there are none.
  void arrange(const std::vector<Group>& groups, const std::string& error);
  // Adds a node that a redirection names, until the next topology.
  void invite(const Endpoint& endpoint);

 private:
  GateOptions gate_options();
  void arrange_shards();
  ConnectionSettings settings_for(std::string_view text);
  Nodes enrol(const std::vector<ConnectionSettings>& servers);
  void publish_groups(const std::string& error);

  const StoreOptions& options_;
  std::optional<TlsContext> tls_;
  std::optional<TopologySource> source_;
  ConnectionSettings login_;  // For the servers that are discovered.

  std::mutex arranging_;  // Guards the next two.
  std::vector<Group> groups_;
  std::vector<Endpoint> guests_;
  std::condition_variable arranged_;
  SnapshotCell<Layout> layout_;

  std::mutex discovery_mutex_;  // For the gate's thread, which outlives `discovery_`.
  std::unique_ptr<Discovery> discovery_;
  Gate gate_;  // Last, because its thread uses the rest.
};

}  // namespace precog::client
