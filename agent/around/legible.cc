#include "agent/around/legible.h"

#include <absl/strings/str_replace.h>

#include "transport/printable.h"

namespace precog::agent {

std::string legible(std::string_view bytes) {
  return printable(absl::StrReplaceAll(std::string{bytes}, {{"\\", "\\\\"}}));
}

}  // namespace precog::agent
