#pragma once

#include <memory>

#include "agent/alerts/deliveries.h"
#include "agent/alerts/options.h"
#include "agent/sinks/async_sink.h"

namespace precog::agent {

// Sends alerts for as long as the result lives. It knows only the verdicts that it is told. Returns
// nothing when there is no destination. Throws std::invalid_argument for a malformed URL.
std::shared_ptr<VerdictSink> start_alerter(asio::io_context& loop, const AlertOptions& options,
                                           Deliveries& deliveries);

}  // namespace precog::agent
