#pragma once

#include <precog/verdict.h>

#include <string>
#include <unordered_map>
#include <utility>

namespace precog {

// Notices changes of role. A role is unknown while its server is down, so each verdict is compared
// with the last role that was known.
class RoleTracker {
 public:
  // Whether the verdict gives its shard another role than before.
  bool observe(const Verdict& verdict) {
    if (verdict.role == Role::unknown) return false;
    const Role before = std::exchange(roles_[verdict.shard], verdict.role);
    return before != Role::unknown && before != verdict.role;
  }
  void forget(const std::string& shard) { roles_.erase(shard); }

 private:
  std::unordered_map<std::string, Role> roles_;
};

inline const char* describe_new_role(Role role) {
  return role == Role::primary ? "is now a primary, and was a replica"
                               : "is now a replica, and was a primary";
}

}  // namespace precog
