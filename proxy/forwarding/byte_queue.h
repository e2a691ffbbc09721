#pragma once

#include <list>
#include <string>
#include <string_view>

namespace precog::proxy {

// Bytes that wait to be sent or handled. They are kept in chunks, so that a large queue is never
// copied as a whole and an empty one holds no memory. It must stay on one thread.
class ByteQueue {
 public:
  ByteQueue() = default;
  ByteQueue(const ByteQueue&) = delete;
  ByteQueue& operator=(const ByteQueue&) = delete;
  ~ByteQueue() { clear(); }

  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }
  // The first chunk. The queue must not be empty.
  std::string_view front() const { return std::string_view{chunks_.front()}.substr(taken_); }

  void append(std::string_view bytes);
  // The bytes become one chunk, however long.
  void prepend(std::string_view bytes);
  // These two remove `count` bytes from the front.
  void discard(std::size_t count);
  std::string take(std::size_t count);
  // Makes front() longer by the next chunk. Returns false if there is none.
  bool extend_front();
  void clear();

  // The size of all the calling thread's queues together.
  static std::size_t thread_total();

 private:
  void trim_front();
  void resize(std::size_t size);

  std::list<std::string> chunks_;
  std::size_t taken_ = 0;  // Of the first chunk.
  std::size_t size_ = 0;
};

}  // namespace precog::proxy
