#pragma once

#include <functional>
#include <set>
#include <thread>
#include <vector>

#include "common/periodic_trigger.h"
#include "common/time.h"
#include "net/address.h"
#include "net/wakeup.h"

namespace precog::agent {

// Accepts connections in place of gRPC, which stops for good the first time that descriptors run
// out. It also turns callers away before they take the descriptors that probing needs.
class Acceptor {
 public:
  // Takes ownership of the accepted socket. It is called on the acceptor's thread.
  using Handler = std::function<void(int listening, int accepted)>;

  // Listens on each address of the endpoint, or throws std::runtime_error with the reason.
  Acceptor(Endpoint endpoint, bool with_control_sockets);
  ~Acceptor();

  void open(Handler handler);

 private:
  void listen_for_orders(const std::set<std::string>& hosts);
  void admit(int listening, const Handler& handler);

  Endpoint endpoint_;
  std::vector<Descriptor> sockets_;
  Wakeup stop_;
  std::thread thread_;
  PeriodicTrigger warning_trigger_{1min};
};

}  // namespace precog::agent
