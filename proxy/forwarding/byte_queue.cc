#include "proxy/forwarding/byte_queue.h"

#include <iterator>
#include <utility>

namespace precog::proxy {
namespace {

// Below the size at which malloc maps fresh pages for each allocation.
constexpr std::size_t chunk_size = 64 * 1024UL;

thread_local std::size_t queued_on_thread = 0;

}  // namespace

void ByteQueue::append(std::string_view bytes) {
  resize(size_ + bytes.size());
  if (!chunks_.empty() && chunks_.back().size() + bytes.size() <= chunk_size) {
    chunks_.back() += bytes;
    return;
  }
  while (!bytes.empty()) {
    bytes.remove_prefix(chunks_.emplace_back(bytes.substr(0, chunk_size)).size());
  }
}

void ByteQueue::prepend(std::string_view bytes) {
  if (bytes.empty()) return;
  resize(size_ + bytes.size());
  trim_front();
  chunks_.emplace_front(bytes);
}

void ByteQueue::discard(std::size_t count) {
  resize(size_ - count);
  taken_ += count;
  while (!chunks_.empty() && taken_ >= chunks_.front().size()) {
    taken_ -= chunks_.front().size();
    chunks_.pop_front();
  }
}

std::string ByteQueue::take(std::size_t count) {
  std::string taken;
  while (taken.size() < count) {
    const auto piece = front().substr(0, count - taken.size());
    taken += piece;
    discard(piece.size());
  }
  return taken;
}

bool ByteQueue::extend_front() {
  if (chunks_.size() < 2) return false;
  trim_front();
  const auto second = std::next(chunks_.begin());
  chunks_.front() += *second;
  chunks_.erase(second);
  return true;
}

void ByteQueue::clear() {
  resize(0);
  chunks_.clear();
  taken_ = 0;
}

std::size_t ByteQueue::thread_total() { return queued_on_thread; }

void ByteQueue::trim_front() {
  if (taken_ > 0) chunks_.front().erase(0, std::exchange(taken_, 0));
}

void ByteQueue::resize(std::size_t size) { queued_on_thread += size - std::exchange(size_, size); }

}  // namespace precog::proxy
