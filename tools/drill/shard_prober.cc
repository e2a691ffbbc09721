#include "tools/drill/shard_prober.h"

#include <set>

#include "common/clock.h"
#include "tools/drill/caller_connection.h"

namespace precog::drill {

ShardProber::ShardProber(std::uint16_t shard_port, const std::vector<CallStream>& traffic,
                         Instant start) {
  std::set<CallKind> kinds;
  for (const CallStream& stream : traffic) kinds.insert(probe_for(stream.kind));
  for (const CallKind kind : kinds) {
    threads_.emplace_back([=, this](const std::stop_token& stop) {
      CallerConnection connection{shard_port};
      do {
        connection.send({.kind = kind});
        while (connection.status() == CallerConnection::Status::waiting) {
          if (stop.stop_requested()) return;
          CallerConnection::wait_for_any({&connection}, clock_now() + 50ms);
        }
        probes_.add(
            {kind, clock_now() - start, connection.status() == CallerConnection::Status::answered});
        if (kind == CallKind::new_connection) connection.close();
      } while (sleep_until(clock_now() + 5ms, stop));
    });
  }
}

}  // namespace precog::drill
