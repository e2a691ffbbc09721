#pragma once

#include <functional>

#include "models/sample.h"

namespace precog::agent {

// Takes a sample at the moment that it is made.
using SampleSink = std::function<void(const models::Sample&)>;

}  // namespace precog::agent
