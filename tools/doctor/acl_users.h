#pragma once

#include "tools/doctor/facts.h"
#include "tools/doctor/query_session.h"

namespace precog::doctor {

inline constexpr std::size_t most_users = 64;

// Finds who may run the dangerous commands, without running any. Throws MissingFact.
std::vector<User> read_users(QuerySession& server, Facts& facts);

}  // namespace precog::doctor
