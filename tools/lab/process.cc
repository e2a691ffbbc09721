#include "tools/lab/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <system_error>

#include "common/descriptor.h"
#include "tools/lab/eventually.h"

namespace precog::lab {
namespace {

std::vector<char*> pointers(const std::vector<std::string>& words) {
  std::vector<char*> result;
  result.reserve(words.size() + 1);
  for (const auto& word : words) result.push_back(const_cast<char*>(word.c_str()));
  result.push_back(nullptr);
  return result;
}

// The environment with `extra` in place of any variables of the same names.
std::vector<std::string> environment_with(const std::vector<std::string>& extra) {
  std::vector<std::string> result = extra;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable{*entry};
    const auto name = variable.substr(0, variable.find('=') + 1);
    const auto replaces = [&](const std::string& other) { return other.starts_with(name); };
    if (std::ranges::none_of(extra, replaces)) result.emplace_back(variable);
  }
  return result;
}

Descriptor open_for_append(const std::filesystem::path& path) {
  return Descriptor{open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)};
}

}  // namespace

Process::Process(const std::vector<std::string>& command, const Options& options) {
  const auto environment = environment_with(options.environment);
  const auto argv = pointers(command);
  const auto envp = pointers(environment);
  const Descriptor input{open("/dev/null", O_RDONLY | O_CLOEXEC)};
  const auto output = open_for_append(options.output);
  const auto errors = open_for_append(options.errors.empty() ? options.output : options.errors);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error{errno, std::generic_category()};
  const Descriptor failures{ends[0]};
  Descriptor child_end{ends[1]};

  // posix_spawn cannot ask for a signal on the parent's death.
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) throw std::system_error{errno, std::generic_category(), "fork"};
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    setpgid(0, 0);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    dup2(input.get(), STDIN_FILENO);
    dup2(output.get(), STDOUT_FILENO);
    dup2(errors.get(), STDERR_FILENO);
    execvpe(argv[0], argv.data(), envp.data());
    const int error = errno;
    _exit(write(child_end.get(), &error, sizeof error) > 0 ? 127 : 126);
  }
  child_end = Descriptor{};
  if (int error = 0; read(failures.get(), &error, sizeof error) > 0) {
    waitpid(pid_, nullptr, 0);
    throw std::system_error{error, std::generic_category(), "cannot run " + command.front()};
  }
}

Process::~Process() {
  if (status_) return;
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Process::signal(int number) const {
  if (!status_) kill(pid_, number);
}

void Process::freeze() const {
  signal(SIGSTOP);
  siginfo_t stopped{};
  waitid(P_PID, pid_, &stopped, WSTOPPED | WEXITED | WNOWAIT);
}

std::optional<int> Process::wait(std::chrono::milliseconds timeout) {
  int status = 0;
  if (!status_ && eventually([&] { return waitpid(pid_, &status, WNOHANG) == pid_; }, timeout)) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return status_;
}

std::chrono::nanoseconds Process::cpu_time() const {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(pid_, &clock) == 0) clock_gettime(clock, &time);
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

void allow_many_descriptors() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::max<rlim_t>(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 16384));
  setrlimit(RLIMIT_NOFILE, &files);
}

std::string haproxy_program() {
  constexpr const char* debian_path = "/usr/sbin/haproxy";
  return std::filesystem::exists(debian_path) ? debian_path : "haproxy";
}

std::string sibling_program(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

}  // namespace precog::lab
