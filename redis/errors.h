#pragma once

#include <precog/reply.h>

#include <string>

namespace precog {

// "NOPERM", "unknown command". It is safe to log: the rest of an error may quote keys and values.
std::string kind_of_error(const Reply& reply);

}  // namespace precog
