#pragma once

#include <functional>

namespace precog::agent {

// What to do when an operation on the publisher's completion queue ends. Its address is the tag.
using CompletionHandler = std::function<void(bool ok)>;

}  // namespace precog::agent
