#include "client/store/key_router.h"

#include <algorithm>
#include <random>

// The hashes place stored data, so they must never change.
namespace precog::client {
namespace {

constexpr int ring_points_per_shard = 160;

// FNV-1a, then SplitMix64's finaliser to spread names that differ only at the end.
std::uint64_t ring_position(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  hash = (hash ^ (hash >> 30)) * 0xbf58476d1ce4e5b9;
  hash = (hash ^ (hash >> 27)) * 0x94d049bb133111eb;
  return hash ^ (hash >> 31);
}

}  // namespace

KeyRouter::KeyRouter(Arrangement arrangement, std::vector<Route> routes)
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

KeyRouter::KeyRouter(std::vector<Route> routes, const std::vector<std::vector<SlotRange>>& slots,
                     std::string error)
    : routes_{std::move(routes)},
      owners_(slot_count, static_cast<std::uint16_t>(routes_.size())),
      unserved_{.error = std::move(error)} {
  for (std::size_t index = 0; index < routes_.size(); ++index) {
    for (const auto [first, last] : slots[index]) {
      std::fill(owners_.begin() + first, owners_.begin() + last + 1, index);
    }
  }
}

const Route& KeyRouter::route(std::string_view key) const {
  if (!owners_.empty()) {
    const std::size_t owner = owners_[key_slot(key)];
    return owner < routes_.size() ? routes_[owner] : unserved_;
  }
  if (routes_.size() == 1) return routes_.front();
  if (arrangement_ == Arrangement::storage) {
    return routes_[key_slot(key) * routes_.size() / slot_count];
  }
  if (arrangement_ == Arrangement::replicated_cache) {
    thread_local std::minstd_rand random{std::random_device{}()};
    return routes_[random() % routes_.size()];
  }
  const auto next =
      std::ranges::lower_bound(ring_, std::pair{ring_position(hash_tag(key)), std::size_t{0}});
  return routes_[(next == ring_.end() ? ring_.front() : *next).second];
}

}  // namespace precog::client
