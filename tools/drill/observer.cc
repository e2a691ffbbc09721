#include "tools/drill/observer.h"

#include <set>

#include "tools/drill/link.h"

namespace precog::drill {

Observer::Observer(std::uint16_t shard_port, const std::vector<Stream>& traffic, Instant start) {
  std::set<Kind> kinds;
  for (const Stream& stream : traffic) kinds.insert(probe_for(stream.kind));
  for (const Kind kind : kinds) {
    threads_.emplace_back([=, this](const std::stop_token& stop) {
      Link link{shard_port};
      do {
        link.send({.kind = kind});
        while (link.status() == Link::Status::waiting) {
          if (stop.stop_requested()) return;
          Link::wait_for_any({&link}, Clock::now() + 50ms);
        }
        probes_.add({kind, Clock::now() - start, link.status() == Link::Status::answered});
        if (kind == Kind::visit) link.close();
      } while (sleep_until(Clock::now() + 5ms, stop));
    });
  }
}

}  // namespace precog::drill
