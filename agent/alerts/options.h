#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace precog {

// The URLs are secrets.
struct AlertOptions {
  std::vector<std::string> alertmanagers;
  std::string webhook;
  // How long a shard must be better before its alert resolves. Alertmanager notifies nobody of an
  // alert that resolves within its group_wait, which is 30 s by default.
  std::chrono::milliseconds hold{60'000};
  bool operator==(const AlertOptions&) const = default;
};

}  // namespace precog
