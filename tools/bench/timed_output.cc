#include "tools/bench/timed_output.h"

#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <ranges>

#include "common/clock.h"

namespace precog::bench {
namespace {

auto matching(std::string_view words, Instant since) {
  return
      [=](const TimedOutput::Line& line) { return line.at >= since && line.text.contains(words); };
}

}  // namespace

TimedOutput::TimedOutput(const std::vector<std::string>& command) {
  const auto pipe = folder_.path() / "pipe";
  mkfifo(pipe.c_str(), 0600);
  reader_ = std::jthread{[this, pipe] {
    std::ifstream input{pipe};
    for (std::string text; std::getline(input, text);) {
      const std::lock_guard lock{mutex_};
      lines_.push_back({clock_now(), text});
      arrived_.notify_all();
    }
  }};
  process_.emplace(command, lab::Process::Options{.output = pipe});
}

std::optional<TimedOutput::Line> TimedOutput::find(std::string_view words, Instant since,
                                                   Duration timeout) const {
  std::unique_lock lock{mutex_};
  const auto search = [&] { return std::ranges::find_if(lines_, matching(words, since)); };
  if (!arrived_.wait_for(lock, timeout, [&] { return search() != lines_.end(); }))
    return std::nullopt;
  return *search();
}

std::vector<TimedOutput::Line> TimedOutput::lines(std::string_view words, Instant since) const {
  const std::lock_guard lock{mutex_};
  return lines_ | std::views::filter(matching(words, since)) | std::ranges::to<std::vector>();
}

}  // namespace precog::bench
