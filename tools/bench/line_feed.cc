#include "tools/bench/line_feed.h"

#include <sys/stat.h>

#include <algorithm>
#include <fstream>

#include "common/clock.h"

namespace precog::bench {
namespace {

auto matching(std::string_view words, Instant since) {
  return [=](const LineFeed::Line& line) {
    return line.at >= since && line.text.find(words) != std::string::npos;
  };
}

}  // namespace

LineFeed::LineFeed(const std::vector<std::string>& command) {
  const auto pipe = folder_.path() / "pipe";
  mkfifo(pipe.c_str(), 0600);
  reader_ = std::thread{[this, pipe] {
    std::ifstream input{pipe};
    for (std::string text; std::getline(input, text);) {
      const std::lock_guard lock{mutex_};
      lines_.push_back({clock_now(), text});
      arrived_.notify_all();
    }
  }};
  try {
    process_.emplace(command, lab::Process::Options{.output = pipe});
  } catch (...) {
    reader_.join();
    throw;
  }
}

LineFeed::~LineFeed() {
  process_.reset();
  reader_.join();
}

std::optional<LineFeed::Line> LineFeed::find(std::string_view words, Instant since,
                                             Duration timeout) const {
  std::unique_lock lock{mutex_};
  const auto search = [&] { return std::ranges::find_if(lines_, matching(words, since)); };
  if (!arrived_.wait_for(lock, timeout, [&] { return search() != lines_.end(); }))
    return std::nullopt;
  return *search();
}

std::vector<LineFeed::Line> LineFeed::lines(std::string_view words, Instant since) const {
  const std::lock_guard lock{mutex_};
  std::vector<Line> result;
  std::ranges::copy_if(lines_, std::back_inserter(result), matching(words, since));
  return result;
}

}  // namespace precog::bench
