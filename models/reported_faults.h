#pragma once

#include "models/assessment.h"
#include "models/server_readings.h"

namespace precog::models {

// Whether the status comes from a reply of the server, and not from a failure to get one.
bool server_replied(ConnectionStatus::Kind kind);
// Whether the server is serving calls, so that a late probe may mean a stall or overload.
bool is_serving(ConnectionStatus::Kind kind);

// The faults that need no inference, because the server reports them or cannot be reached.
class ReportedFaults {
 public:
  void observe(const ConnectionStatus& status) {
    status_ = status;
    ever_reached_ |= server_replied(status.kind);
  }
  void observe(WriteProbeResult probe) { write_probe_ = probe; }

  bool serving() const { return is_serving(status_.kind); }
  Assessment assess_connection(const Info& info) const;
  // Uses the write probe if there is one, and otherwise INFO. It never uses error counts, because
  // they include the probe's own refusals.
  Assessment assess_writes(const ServerReadings& readings) const;

 private:
  ConnectionStatus status_;
  bool ever_reached_ = false;  // Until then, a failure to connect may mean a wrong address.
  WriteProbeResult write_probe_ = WriteProbeResult::unavailable;
};

}  // namespace precog::models
