#pragma once

#include <condition_variable>
#include <mutex>

#include "net/postgres/postgres_session.h"

namespace precog::client {

// The sessions with one PostgreSQL server, opened as they are needed. It throws as PostgresSession
// does. Thread-safe.
class SessionPool {
  struct Slot {
    std::unique_ptr<PostgresSession> session;
    Duration clock_offset{};
    Instant measured_at = Instant::min();
  };

 public:
  // The use of one open session.
  class Loan {
   public:
    Loan(SessionPool& pool, Instant deadline);
    ~Loan();

    PostgresSession& session() const { return *slot_.session; }
    void close_on_return() { closes_ = true; }

    // Added to a time from clock_now(), it gives a Unix time that the server's clock will have
    // reached by then. The two clocks need not agree.
    Duration clock_offset(Instant deadline);
    // For when the server's clock may have been stepped.
    void forget_clock_offset() { slot_.measured_at = Instant::min(); }

   private:
    SessionPool& pool_;
    Slot slot_;
    bool closes_ = false;
  };

  SessionPool(std::string address, int size) : address_{std::move(address)}, free_(size) {}

 private:
  Slot take(Instant deadline);
  void give_back(Slot slot);

  const std::string address_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<Slot> free_;
};

}  // namespace precog::client
