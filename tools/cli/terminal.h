#pragma once

#include <termios.h>

#include <chrono>
#include <string>
#include <vector>

#include "common/descriptor.h"

namespace precog::cli {

// Blocks these signals and returns a signalfd for them. Call it before any thread is started.
Descriptor catch_signals(std::initializer_list<int> numbers);

// Takes over the terminal's window, and restores it on destruction and while the process is
// suspended. Construct it before any thread is started, so that every thread blocks its signals.
class Terminal {
 public:
  enum class Style : std::uint8_t { plain, bold, red, yellow, magenta, blue, cyan };
  struct Line {
    std::string text;
    Style style = Style::plain;
  };

  // Whether standard output is a capable terminal, with this process in its foreground.
  static bool is_available();

  Terminal();
  Terminal(const Terminal&) = delete;
  ~Terminal();

  std::size_t rows() const;
  // What does not fit is left out.
  void draw(const std::vector<Line>& lines);
  // Returns early when the window changes. False once the user has asked to end.
  bool wait(std::chrono::milliseconds time);

 private:
  void enter();
  void leave() const;

  Descriptor signals_;
  termios settings_{};
  std::string drawn_;
};

}  // namespace precog::cli
