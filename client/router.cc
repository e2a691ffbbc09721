#include "client/router.h"

#include <algorithm>
#include <random>

// Both hashes place stored data, so they must never change.
namespace precog::client {
namespace {

constexpr std::size_t slots = 16384;
constexpr int ring_points_per_shard = 160;

std::string_view hashed_part(std::string_view key) {
  const auto open = key.find('{');
  const auto close = key.find('}', open);
  return close == std::string_view::npos || close == open + 1
             ? key
             : key.substr(open + 1, close - open - 1);
}

// FNV-1a, then SplitMix64's finaliser to spread names that differ only at the end.
std::uint64_t ring_position(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  hash = (hash ^ (hash >> 30)) * 0xbf58476d1ce4e5b9;
  hash = (hash ^ (hash >> 27)) * 0x94d049bb133111eb;
  return hash ^ (hash >> 31);
}

}  // namespace

// CRC-16/XMODEM.
std::uint16_t hash_slot(std::string_view key) {
  std::uint16_t crc = 0;
  for (const unsigned char byte : hashed_part(key)) {
    crc ^= byte << 8;
    for (int bit = 0; bit < 8; ++bit) crc = (crc << 1) ^ ((crc & 0x8000) != 0 ? 0x1021 : 0);
  }
  return crc % slots;
}

Router::Router(Arrangement arrangement, std::vector<Route> routes)
    : arrangement_{arrangement}, routes_{std::move(routes)} {
  const std::size_t count = routes_.size();
  for (std::size_t index = 0; index < count; ++index) {
    Route& route = routes_[index];
    if (arrangement == Arrangement::cache) {
      for (int point = 0; point < ring_points_per_shard; ++point) {
        ring_.emplace_back(ring_position(route.name + '#' + std::to_string(point)), index);
      }
    } else if (arrangement == Arrangement::replicated_cache) {
      for (std::size_t step = 1; step < count; ++step) {
        route.peers.push_back(routes_[(index + step) % count].primary);
      }
    }
  }
  std::ranges::sort(ring_);
}

const Route& Router::route(std::string_view key) const {
  if (routes_.size() == 1) return routes_.front();
  if (arrangement_ == Arrangement::storage) return routes_[hash_slot(key) * routes_.size() / slots];
  if (arrangement_ == Arrangement::replicated_cache) {
    thread_local std::minstd_rand random{std::random_device{}()};
    return routes_[random() % routes_.size()];
  }
  const auto next =
      std::ranges::lower_bound(ring_, std::pair{ring_position(hashed_part(key)), std::size_t{0}});
  return routes_[(next == ring_.end() ? ring_.front() : *next).second];
}

}  // namespace precog::client
