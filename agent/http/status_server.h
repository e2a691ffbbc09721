#pragma once

#include <asio/io_context.hpp>
#include <memory>

#include "agent/alerts/delivery_stats.h"
#include "agent/extension.h"
#include "agent/http/options.h"
#include "agent/sinks/verdict_sink.h"

namespace precog::agent {

// Returns a sink that serves the page, the metrics and the health checks from what it is given,
// until it is destroyed. Returns null if HTTP is off. Throws std::exception if it cannot listen.
// `extension` may be null.
std::shared_ptr<VerdictSink> start_status_server(asio::io_context& loop, const HttpOptions& options,
                                                 const DeliveryStats& deliveries,
                                                 const Extension* extension);

}  // namespace precog::agent
