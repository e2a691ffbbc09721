#pragma once

#include <precog/subscription.h>

// The commands that subscribe. Each returns its exit status.
namespace precog::cli {

// Prints changes until SIGINT or SIGTERM, waiting for the agent if need be.
int watch(const SubscriptionOptions& options, bool json);

// Prints one table, worst first.
int status(const SubscriptionOptions& options);

}  // namespace precog::cli
