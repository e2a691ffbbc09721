#include "agent/recording/state_store.h"

#include <format>
#include <utility>

#include "agent/log.h"
#include "agent/recording/directory.h"
#include "common/clock.h"
#include "common/file_io.h"

namespace precog::agent {

namespace fs = std::filesystem;

StateStore::StateStore(fs::path directory) : directory_{std::move(directory)} {
  prepare_directory("--state-dir", directory_);
}

models::LearnedState StateStore::load(const std::string& shard, Duration deadline) const {
  const fs::path path = path_of(shard);
  std::error_code ignored;
  if (!fs::exists(path, ignored)) return {};
  try {
    auto state = trace::parse_state(read_small_file(path), wall_offset());
    if (state.deadline == deadline) {
      log::info(std::format("{} resumes from {}", shard, path.string()));
      return std::move(state.learned_state);
    }
    log::info(std::format("{} learns afresh, because the deadline has changed", shard));
  } catch (const std::system_error& error) {
    // Such as running out of descriptors, which does not mean that the file is damaged.
    log::warn(
        std::format("{} learns afresh: cannot read {}: {}", shard, path.string(), error.what()));
  } catch (const std::runtime_error& error) {
    fs::rename(path, path.string() + ".unread", ignored);
    log::warn(std::format("{} learns afresh, and {} is set aside: {}", shard, path.string(),
                          error.what()));
  }
  return {};
}

void StateStore::save(const std::vector<trace::ShardState>& states) {
  try {
    fs::create_directories(directory_);  // The disk may have been full at the start.
    for (const auto& state : states) {
      write_file_atomically(path_of(state.shard), trace::serialize_state(state, wall_offset()));
    }
    failing_ = false;
  } catch (const std::runtime_error& error) {
    if (!std::exchange(failing_, true)) log::warn(error.what());
  }
}

// Percent-encodes the name, which may be a socket's path.
fs::path StateStore::path_of(const std::string& shard) const {
  std::string name;
  for (const unsigned char c : shard) {
    const bool plain = std::isalnum(c) != 0 || c == '.' || c == '-';
    name += plain ? std::string(1, static_cast<char>(c)) : std::format("%{:02X}", c);
  }
  return directory_ / (name + ".state");
}

}  // namespace precog::agent
