#include "agent/log.h"

#include <spdlog/async_logger.h>
#include <spdlog/details/null_mutex.h>
#include <spdlog/details/thread_pool.h>
#include <spdlog/sinks/base_sink.h>
#include <unistd.h>

#include <cstdlib>
#include <future>

namespace precog::log {
namespace {

// Each slot is allocated up front, and spdlog's default of 8,192 would take 3 MB.
constexpr std::size_t queue_size = 1024;
constexpr std::chrono::seconds longest_wait_at_exit{1};

// Bypasses stdio, because a write that hangs would hold stdio's lock and block the exit.
class StandardError final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  std::promise<void> flushed;  // It is flushed once, at exit.

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    std::ignore = ::write(STDERR_FILENO, line.data(), line.size());
  }
  void flush_() override { flushed.set_value(); }
};

struct Log {
  std::shared_ptr<StandardError> sink = std::make_shared<StandardError>();
  std::shared_ptr<spdlog::details::thread_pool> thread =
      std::make_shared<spdlog::details::thread_pool>(queue_size, 1);
  std::shared_ptr<spdlog::logger> logger = std::make_shared<spdlog::async_logger>(
      "precog", sink, thread, spdlog::async_overflow_policy::overrun_oldest);
};

// Never destroyed, since that would wait for ever on a pipe that nobody reads.
Log& the_log() {
  static Log* const instance = [] {
    auto* made = new Log;
    made->logger->set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
    std::atexit([] {
      const auto flushed = the_log().sink->flushed.get_future();
      the_log().logger->flush();
      flushed.wait_for(longest_wait_at_exit);
    });
    return made;
  }();
  return *instance;
}

void write(spdlog::level::level_enum level, std::string_view message) {
  the_log().logger->log(level, spdlog::string_view_t{message.data(), message.size()});
}

}  // namespace

void info(std::string_view message) { write(spdlog::level::info, message); }
void warn(std::string_view message) { write(spdlog::level::warn, message); }

}  // namespace precog::log
