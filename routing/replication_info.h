#pragma once

#include <string_view>

// What a server's own reply to INFO REPLICATION shows, for when no agent speaks for it.
namespace precog::routing {

// Whether it has a whole copy of the data, and has heard from its primary recently enough.
bool is_fit_by_info(std::string_view info);

// Whether it is a primary that was promoted, and not one that restarted without its configuration.
bool was_promoted(std::string_view info);

}  // namespace precog::routing
