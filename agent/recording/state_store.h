#pragma once

#include <filesystem>
#include <vector>

#include "trace/state_file.h"

namespace precog::agent {

// Keeps what each shard's model has learned, in a file for each shard. It blocks on the disk. A
// disk error is logged, and only loses some of that learning.
class StateStore {
 public:
  // Throws std::runtime_error if the folder cannot be written to.
  explicit StateStore(std::filesystem::path directory);

  // Empty unless it was saved for this deadline. A damaged file is set aside.
  models::LearnedState load(const std::string& shard, Duration deadline) const;
  void save(const std::vector<trace::ShardState>& states);

 private:
  std::filesystem::path path_of(const std::string& shard) const;

  std::filesystem::path directory_;
  bool failing_ = false;
};

}  // namespace precog::agent
