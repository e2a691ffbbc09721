#pragma once

#include <asio/io_context.hpp>
#include <memory>

#include "agent/alerts/delivery_stats.h"
#include "agent/alerts/options.h"
#include "agent/sinks/verdict_sink.h"

namespace precog::agent {

// Returns a sink that sends alerts about the verdicts that it is given, until it is
// destroyed. Returns null if there is no destination. Throws std::invalid_argument for a malformed
// URL.
std::shared_ptr<VerdictSink> start_alerter(asio::io_context& loop, const AlertOptions& options,
                                           DeliveryStats& deliveries);

}  // namespace precog::agent
