#pragma once

#include <algorithm>
#include <iterator>
#include <list>
#include <ranges>

#include "proxy/forwarding/event_loop.h"

namespace precog::proxy {

// The clients whose passwords are to be checked, in order. Each check borrows a connection, so only
// the first few may go ahead, and a storm of logins costs the server no storm of connections.
class LoginQueue {
 public:
  // One client's place. Leaving it schedules the client whose turn has come.
  class Place {
   public:
    Place(LoginQueue& queue, EventHandler& client)
        : clients_{queue.clients_}, position_{clients_.insert(clients_.end(), &client)} {}
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place() {
      clients_.erase(position_);
      if (std::ssize(clients_) >= at_once) (*std::next(clients_.begin(), at_once - 1))->schedule();
    }

    bool may_go_ahead() const {
      return std::ranges::contains(clients_ | std::views::take(at_once), *position_);
    }

   private:
    std::list<EventHandler*>& clients_;
    std::list<EventHandler*>::iterator position_;
  };

 private:
  static constexpr int at_once = 8;

  std::list<EventHandler*> clients_;
};

}  // namespace precog::proxy
