#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The messages of precog/v1/verdicts.proto as plain C++. That file documents every field.
namespace precog {

enum class State : std::uint8_t { ok, warn, cut, blind };
enum class Role : std::uint8_t { unknown, primary, replica };
enum class Scope : std::uint8_t { reads, writes, growth, connects };

inline constexpr std::array all_scopes{Scope::reads, Scope::writes, Scope::growth, Scope::connects};

// A cut expires at most this long after its last renewal, whatever lease the agent asks for.
inline constexpr std::chrono::milliseconds max_lease{2000};

class Scopes {
 public:
  constexpr Scopes() = default;
  constexpr Scopes(std::initializer_list<Scope> scopes) {
    for (const Scope scope : scopes) bits_ |= bit(scope);
  }

  constexpr bool empty() const { return bits_ == 0; }
  constexpr bool has(Scope scope) const { return (bits_ & bit(scope)) != 0; }
  // Like has(), but growth is also a kind of write.
  constexpr bool covers(Scope call) const {
    return has(call) || (call == Scope::growth && has(Scope::writes));
  }
  constexpr Scopes& operator|=(Scopes other) {
    bits_ |= other.bits_;
    return *this;
  }
  bool operator==(const Scopes&) const = default;

 private:
  static constexpr std::uint8_t bit(Scope scope) { return 1U << static_cast<unsigned>(scope); }
  std::uint8_t bits_ = 0;
};

struct Replica {
  bool fit = false;
  std::optional<std::chrono::milliseconds> staleness;
  bool operator==(const Replica&) const = default;
};

struct Lineage {
  std::uint64_t id = 0;
  std::uint64_t former_id = 0;
  bool promoted = false;
  std::uint64_t replicas = 0;
  bool operator==(const Lineage&) const = default;
};

struct Term {
  std::string set;
  std::uint64_t epoch = 0;
  bool operator==(const Term&) const = default;
};

struct OtherCut {
  Scopes scopes;
  double fraction = 0;
  std::string cause;
  bool forecast = false;
  bool operator==(const OtherCut&) const = default;
};

struct Verdict {
  // What the model decided.
  State state = State::blind;
  Scopes scopes;
  double fraction = 0;
  std::string cause;
  bool forecast = false;
  std::string evidence;
  double risk = 0;
  std::optional<std::chrono::milliseconds> fault_in;
  std::optional<std::chrono::milliseconds> fault_in_spread;
  std::optional<std::chrono::milliseconds> ends_in;
  Role role = Role::unknown;
  std::optional<Replica> replica;
  bool data_lost = false;
  std::optional<Lineage> lineage;
  std::vector<OtherCut> other_cuts;

  // What the agent adds when it publishes.
  std::string shard;
  std::vector<std::string> aliases;
  std::string cluster;
  std::chrono::milliseconds deadline{};
  bool shadow = false;
  std::chrono::milliseconds lease{};
  std::uint64_t epoch = 0;
  std::uint64_t sequence = 0;
  std::optional<Term> term;

  // What relays add.
  std::string source;
  std::vector<std::uint64_t> via;

  // Whether some calls of this kind are to be turned away.
  bool cuts(Scope call) const { return state == State::cut && !shadow && scopes.covers(call); }
  // Whether every call in its scopes is cut for a present fault: it is neither partial nor a
  // forecast.
  bool is_whole_cut() const { return state == State::cut && fraction >= 1 && !forecast; }
  bool operator==(const Verdict&) const = default;
};

// Whether the two have the same state, scopes and causes. Their figures may differ.
bool same_headline(const Verdict& a, const Verdict& b);

std::string_view name(State state);
std::string_view name(Role role);
std::string_view name(Scope scope);
std::vector<std::string_view> names(Scopes scopes);

// "cut reads,writes", "cut 30% of reads,writes", "warn"
std::string headline(const Verdict& verdict);
// The headline, the cause, the evidence and any other cuts, on one line.
std::string summary(const Verdict& verdict);

}  // namespace precog
