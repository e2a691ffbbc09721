#include "tools/cli/terminal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>

#include <array>
#include <csignal>
#include <format>
#include <utility>

#include "common/printable.h"

namespace precog::cli {
namespace {

// The alternate screen, without cursor or wrapping, and back.
constexpr std::string_view enter_screen = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view leave_screen = "\x1b[?7h\x1b[?25h\x1b[?1049l";

void put(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

std::string_view environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

winsize window() {
  winsize size{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  return size.ws_row > 0 && size.ws_col > 1 ? size : winsize{.ws_row = 24, .ws_col = 80};
}

const char* code_of(Terminal::Style style) {
  if (!environment_variable("NO_COLOR").empty() && style != Terminal::Style::bold) return "0";
  return std::array{"0", "1", "31", "33", "35", "34", "36"}.at(std::to_underlying(style));
}

}  // namespace

Descriptor catch_signals(std::initializer_list<int> numbers) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : numbers) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return Descriptor{signalfd(-1, &signals, SFD_CLOEXEC)};
}

bool Terminal::is_available() {
  return tcgetpgrp(STDOUT_FILENO) == getpgrp() && environment_variable("TERM") != "dumb";
}

Terminal::Terminal()
    : signals_{catch_signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH})} {
  tcgetattr(STDOUT_FILENO, &settings_);
  enter();
}

Terminal::~Terminal() { leave(); }

std::size_t Terminal::rows() const { return window().ws_row; }

void Terminal::draw(const std::vector<Line>& lines) {
  const winsize size = window();
  std::string screen;
  for (std::size_t row = 0; row < size.ws_row; ++row) {
    const Line line = row < lines.size() ? lines[row] : Line{};
    screen += std::format("\x1b[{}H\x1b[{}m{}\x1b[m\x1b[K", row + 1, code_of(line.style),
                          printable(line.text, size.ws_col - 2));
  }
  if (screen != drawn_) put(screen);
  drawn_ = std::move(screen);
}

bool Terminal::wait(std::chrono::milliseconds time) {
  const int keyboard = isatty(STDIN_FILENO) == 1 ? STDIN_FILENO : -1;
  std::array watched{pollfd{signals_.get(), POLLIN}, pollfd{keyboard, POLLIN}};
  if (poll(watched.data(), watched.size(), static_cast<int>(time.count())) <= 0) return true;
  if (watched[0].revents == 0) {
    char key = 0;
    return read(keyboard, &key, 1) == 1 && key != 'q';
  }
  signalfd_siginfo signal{};
  if (read(signals_.get(), &signal, sizeof signal) < 0) return false;
  drawn_.clear();
  if (signal.ssi_signo != SIGTSTP) return signal.ssi_signo == SIGWINCH;
  leave();
  raise(SIGSTOP);
  enter();
  return true;
}

void Terminal::enter() {
  termios quiet = settings_;
  quiet.c_lflag &= ~(ECHO | ICANON);
  quiet.c_cc[VMIN] = 1;
  tcsetattr(STDOUT_FILENO, TCSANOW, &quiet);
  put(enter_screen);
}

void Terminal::leave() const {
  put(leave_screen);
  tcsetattr(STDOUT_FILENO, TCSAFLUSH, &settings_);
}

}  // namespace precog::cli
