#pragma once

#include "models/assessment.h"
#include "models/readings.h"

// The faults that the server states outright.
namespace precog::models {

// Whether the server itself answered, as opposed to the network, or not at all.
bool is_reply(ConnectionStatus::Kind kind);
// Whether it serves calls, so that its silences are worth judging.
bool is_serving(ConnectionStatus::Kind kind);

// `reached` tells whether it has ever replied: until then, a failure may be a mistake in the
// address.
Assessment judge_contact(const ConnectionStatus& contact, bool reached, const Info& info);

// By the write probe where there is one, and else by INFO. Error counts are never used, because the
// probe's own refusals are among them.
Assessment judge_writes(WriteProbe probe, const Readings& readings);

}  // namespace precog::models
