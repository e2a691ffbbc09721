#include "agent/log.h"

#include <spdlog/async.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace precog::log {
namespace {

// Each slot is allocated up front, and spdlog's default of 8,192 would take 3 MB.
constexpr std::size_t queue_size = 1024;

spdlog::logger& logger() {
  static const auto instance = [] {
    spdlog::init_thread_pool(queue_size, 1);
    auto made = spdlog::create_async_nb<spdlog::sinks::stderr_sink_mt>("precog");
    made->set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
    return made;
  }();
  return *instance;
}

void write(spdlog::level::level_enum level, std::string_view message) {
  logger().log(level, spdlog::string_view_t{message.data(), message.size()});
}

}  // namespace

void info(std::string_view message) { write(spdlog::level::info, message); }
void warn(std::string_view message) { write(spdlog::level::warn, message); }

}  // namespace precog::log
