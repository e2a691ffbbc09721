#pragma once

#include <string>

#include "proxy/listeners.h"

namespace precog::proxy {

// In Prometheus's text format.
std::string metrics_text(const Listeners& listeners);

}  // namespace precog::proxy
