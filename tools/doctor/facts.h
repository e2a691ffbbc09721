#pragma once

#include <expected>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "models/sample.h"

// All that the doctor learns of a server and its host. It holds no key, value or password.
namespace precog::doctor {

// Thrown when a fact cannot be read, and again when a check uses it. The message says why.
class MissingFact : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

// A value, or the reason why it could not be read. Unlike a bare std::expected, it starts out
// missing, and `*` and `->` throw MissingFact, so a check can use any fact without testing it
// first.
template <typename T>
class Fact {
 public:
  Fact() = default;
  Fact(T value) : value_{std::move(value)} {}
  Fact(const MissingFact& missing) : value_{std::unexpect, missing.what()} {}

  bool known() const { return value_.has_value(); }
  const T& operator*() const {
    if (!value_) throw MissingFact{value_.error()};
    return *value_;
  }
  const T* operator->() const { return &**this; }

 private:
  std::expected<T, std::string> value_{std::unexpect, "it was not read"};
};

template <typename Read>
auto try_read(Read read) -> Fact<decltype(read())> {
  try {
    return read();
  } catch (const MissingFact& missing) {
    return missing;
  }
}

// The named values of INFO or CONFIG GET.
struct NamedValues {
  std::string source;
  std::map<std::string, std::string, std::less<>> by_name;

  // Empty if there is none.
  std::string_view find(std::string_view name) const;
  std::optional<double> find_number(std::string_view name) const;
  // Both throw MissingFact.
  std::string_view text(std::string_view name) const;
  double number(std::string_view name) const;
};

struct CommandUse {
  double calls = 0;
  Duration mean{};
};

// The last hour's entries for one command in the slow log, or for one latency event.
struct Spikes {
  int count = 0;
  Duration longest{};
};

struct User {
  std::string name;
  bool needs_password = true;
  std::vector<std::string> dangerous_commands;  // That exist, and that it may run.
};

// Sizes are in bytes.
struct HostFacts {
  models::HostStats room;  // Under the host's and the cgroups' limits.
  Fact<double> available;  // On the whole host.
  int servers = 0;         // Redis, Valkey and KeyDB, this one included.
  double servers_rss = 0;
  Fact<double> swapped;
  Fact<double> file_limit;
  Fact<bool> huge_pages;  // Whether the process gets them without madvise().
  Fact<int> overcommit;
  Fact<double> commit_room;  // What strict overcommit would still grant.

  struct Cpus {
    std::map<int, double> network_interrupts;  // A second, for each CPU that is online.
    std::set<int> allowed;                     // To the main thread.
    int last_used = 0;
  };
  Fact<Cpus> cpus;
};

struct Facts {
  Duration deadline{};
  bool remote_without_password = false;  // The doctor itself connected that way.
  models::Info info;
  NamedValues raw_info{"INFO"};
  Fact<NamedValues> config;
  models::ServerConfig settings;
  Fact<std::map<std::string, CommandUse>> commands;
  Fact<std::map<std::string, Spikes>> slow_log;
  Fact<std::map<std::string, Spikes>> latency;
  Fact<std::vector<User>> users;  // Those that are switched on.
  bool users_left_out = false;
  Fact<double> replicated_bytes_per_second;
  Fact<HostFacts> host;
};

// "KEY:VALUE" lines.
NamedValues info_values(std::string_view text);

}  // namespace precog::doctor
