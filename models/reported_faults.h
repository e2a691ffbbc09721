#pragma once

#include "models/assessment.h"
#include "models/server_readings.h"

namespace precog::models {

// Whether the status comes from a reply of the server, and not from a failure to get one.
bool server_replied(ConnectionStatus::Kind kind);
// Whether the server is serving calls, so that a late probe may mean a stall or overload.
bool is_serving(ConnectionStatus::Kind kind);

// How many more clients the server would admit, if INFO says.
std::optional<double> free_slots(const Info& info);
// Whether the agent may open a further connection. It must leave two slots free, because clients
// may have come since INFO was read.
bool has_spare_slots(const Info& info);

// The faults that need no forecast, because the server reports them or a probe has met them.
class ReportedFaults {
 public:
  void observe(const ConnectionStatus& status) {
    status_ = status;
    ever_reached_ |= server_replied(status.kind);
  }
  void observe(const NewClientStatus& new_client) { new_client_ = new_client.status; }
  void observe(const KeyProbeResult& result) { key_probe_ = result; }
  void observe(WriteProbeResult probe) { write_probe_ = probe; }
  void observe(Instant now, const Info& info, const Info& earlier);

  bool serving() const { return is_serving(status_.kind); }
  // Faults of all calls, and of connecting.
  Assessment assess_connection(const Info& info) const;
  // Uses the write probe if there is one, and otherwise INFO. It never uses error counts, because
  // they include the probe's own refusals.
  Assessment assess_writes(const ServerReadings& readings) const;
  // The verdict for when the agent cannot tell whether a new client would be served. It must
  // replace only `ok`, because whatever else the agent sees on its open connections is still true.
  Assessment assess_doubt(const Info& info) const;

 private:
  // Clients that are blocked with no timeout, while no write happens.
  struct Waiting {
    Instant first_seen;
    Instant last_seen;
  };

  Assessment assess_status(const Info& info) const;
  Assessment assess_keys(const Info& info) const;
  Assessment assess_new_client() const;

  ConnectionStatus status_;
  bool ever_reached_ = false;  // Until then, a failure to connect may mean a wrong address.
  ConnectionStatus new_client_;
  KeyProbeResult key_probe_;
  WriteProbeResult write_probe_ = WriteProbeResult::unavailable;
  bool is_precog_proxy_ = false;
  std::optional<Instant> out_of_room_at_;  // When it last was, while that still counts.
  std::optional<Waiting> waiting_;
};

}  // namespace precog::models
