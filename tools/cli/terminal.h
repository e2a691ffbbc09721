#pragma once

#include <termios.h>

#include <chrono>
#include <string>
#include <vector>

#include "common/descriptor.h"

namespace precog::cli {

// From now on these signals only make the result readable. Call it before any thread is started.
Descriptor catch_signals(std::initializer_list<int> numbers);

// Takes over the terminal's window, and gives it back as it was: at the end, and for as long as the
// process is suspended. Make it before any thread, so that all of them leave the signals to it.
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
