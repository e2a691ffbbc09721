#pragma once

#include <map>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "models/sample.h"

// All that the doctor learns of a server and its host. It holds no key, value or password.
namespace precog::doctor {

// Ends a check that needs a fact which could not be had. The message says why.
class Unknown : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

// A fact, or the reason for its absence.
template <typename T>
class Fact {
 public:
  Fact() = default;
  Fact(T value) : value_{std::move(value)} {}
  Fact(const Unknown& unknown) : reason_{unknown.what()} {}

  bool known() const { return value_.has_value(); }
  // Both throw Unknown.
  const T& operator*() const {
    if (!value_) throw Unknown{reason_};
    return *value_;
  }
  const T* operator->() const { return &**this; }

 private:
  std::optional<T> value_;
  std::string reason_ = "it was not read";
};

template <typename Read>
auto attempt(Read read) -> Fact<decltype(read())> {
  try {
    return read();
  } catch (const Unknown& unknown) {
    return unknown;
  }
}

// The named values of INFO or CONFIG GET.
struct Values {
  std::string source;
  std::map<std::string, std::string, std::less<>> by_name;

  // Empty if there is none.
  std::string_view find(std::string_view name) const;
  std::optional<double> find_number(std::string_view name) const;
  // Both throw Unknown.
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
struct Host {
  models::Host room;       // Under the host's and the cgroups' limits.
  Fact<double> available;  // On the whole host.
  int servers = 0;         // Redis and its like, this one included.
  double servers_rss = 0;
  Fact<double> swapped;
  Fact<double> file_limit;
  Fact<bool> huge_pages;  // Whether this process gets them unasked.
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
  bool remote_without_password = false;  // How the doctor itself got in.
  models::Info info;
  Values info_text{"INFO"};
  Fact<Values> config;
  models::Settings settings;
  Fact<std::map<std::string, CommandUse>> commands;
  Fact<std::map<std::string, Spikes>> slow_log;
  Fact<std::map<std::string, Spikes>> latency;
  Fact<std::vector<User>> users;  // Those that are switched on.
  bool users_left_out = false;
  Fact<double> replicated_bytes_per_second;
  Fact<Host> host;
};

// "KEY:VALUE" lines.
Values info_values(std::string_view text);

}  // namespace precog::doctor
