#pragma once

#include <functional>

#include "client/store/node.h"
#include "client/store/router.h"

namespace precog::client {

// Answers one read from outside Redis, or says why it cannot.
using Rescue = std::function<Result(Instant)>;

// Runs a batch on its primary. Reads that the primary does not serve go to the peers, to the fit
// replicas if `options` allow, and to `rescue` if there is one. When those fail too the primary is
// asked again, as for a call that has no fallback.
void run_with_failover(const Route& route, std::span<const Command> commands,
                       const RequestOptions& terms, const CallOptions& options,
                       const Rescue& rescue, std::span<Result> results, Exchange* begun = nullptr);

// Node::begin for the first attempt of run_with_failover, with no rescue. It may be null.
std::unique_ptr<Exchange> begin_on_primary(const Route& route, std::span<const Command> commands,
                                           const RequestOptions& terms, const CallOptions& options,
                                           std::span<Result> results);

// For a replica that no agent speaks for: whether its reply to INFO shows a whole copy of the data,
// and a link to its primary that is up or has only just gone down.
bool claims_to_be_fit(std::string_view info);

}  // namespace precog::client
