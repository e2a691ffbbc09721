#pragma once

#include "models/assessment.h"
#include "models/readings.h"

namespace precog::models {

// Whether the status comes from a reply of the server, and not from a failure to get one.
bool is_reply(ConnectionStatus::Kind kind);
// Whether the server is serving calls, so that a late probe may mean a stall or overload.
bool is_serving(ConnectionStatus::Kind kind);

// The faults that need no inference, because the server reports them or cannot be reached.
class ReportedFaults {
 public:
  void observe(const ConnectionStatus& status) {
    status_ = status;
    ever_reached_ |= is_reply(status.kind);
  }
  void observe(WriteProbe probe) { write_probe_ = probe; }

  bool serving() const { return is_serving(status_.kind); }
  Assessment assess_connection(const Info& info) const;
  // Uses the write probe if there is one, and otherwise INFO. It never uses error counts, because
  // they include the probe's own refusals.
  Assessment assess_writes(const Readings& readings) const;

 private:
  ConnectionStatus status_;
  bool ever_reached_ = false;  // Until then, a failure to connect may mean a wrong address.
  WriteProbe write_probe_ = WriteProbe::unavailable;
};

}  // namespace precog::models
