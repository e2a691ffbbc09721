#include "tools/drill/observer.h"

#include <set>

#include "common/clock.h"
#include "tools/drill/caller_connection.h"

namespace precog::drill {

Observer::Observer(std::uint16_t shard_port, const std::vector<Stream>& traffic, Instant start) {
  std::set<Kind> kinds;
  for (const Stream& stream : traffic) kinds.insert(probe_for(stream.kind));
  for (const Kind kind : kinds) {
    threads_.emplace_back([=, this](const std::stop_token& stop) {
      CallerConnection link{shard_port};
      do {
        link.send({.kind = kind});
        while (link.status() == CallerConnection::Status::waiting) {
          if (stop.stop_requested()) return;
          CallerConnection::wait_for_any({&link}, clock_now() + 50ms);
        }
        probes_.add(
            {kind, clock_now() - start, link.status() == CallerConnection::Status::answered});
        if (kind == Kind::visit) link.close();
      } while (sleep_until(clock_now() + 5ms, stop));
    });
  }
}

}  // namespace precog::drill
