#pragma once

#include <precog/reply.h>

#include <string>
#include <string_view>

// A server's words, made fit for verdicts, logs and terminals.
namespace precog::agent {

// Like printable(), with backslashes doubled so that different bytes never give the same result.
std::string legible(std::string_view bytes);

// "NOPERM", "unknown command": the rest of an error may quote keys and arguments.
std::string kind_of_error(const Reply& reply);

}  // namespace precog::agent
