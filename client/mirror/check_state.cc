#include "client/mirror/check_state.h"

#include <format>
#include <sstream>
#include <utility>

namespace precog::client {

CheckState CheckState::parse(const std::string& text) {
  CheckState state;
  char phase = 0;
  std::istringstream fields{text};
  fields >> state.run >> state.checkpoint >> phase >> state.cursor >> state.nonce;
  if (!fields || !std::string_view{"dcs"}.contains(phase)) return {};
  state.phase = Phase{phase};
  return state;
}

std::string CheckState::text() const {
  return std::format("{} {} {} {} {}", run, checkpoint, std::to_underlying(phase), cursor, nonce);
}

}  // namespace precog::client
