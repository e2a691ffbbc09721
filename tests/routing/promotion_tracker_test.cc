#include "routing/promotion_tracker.h"

#include <catch2/catch.hpp>

#include "tests/support/verdicts.h"

namespace precog::test {
namespace {

using Names = std::vector<std::string>;

Topology with_primary(const char* primary, const char* replica) {
  return {.groups = {{.primary = {{primary, 1}}, .replicas = {{{replica, 1}}}}}};
}

// "a:1" is the primary of "b:1".
struct Pair : routing::PromotionTracker {
  Pair() {
    set_topology(with_primary("a", "b"));
    observe("a:1", as(Role::primary));
    observe("b:1", as(Role::replica));
  }
  std::string primary() const { return groups().at(0).primary.endpoint.host; }
};

}  // namespace

TEST_CASE_METHOD(Pair,
                 "a replica that turns primary in an outage takes over once that is confirmed") {
  observe("a:1", as(Role::primary, cut()));
  observe("b:1", as(Role::primary));
  REQUIRE(candidates() == Names{"b:1"});
  CHECK(primary() == "a");
  confirm("b:1", true);
  CHECK(primary() == "b");
  set_topology(with_primary("a", "b"));
  observe("a:1", as(Role::primary));
  CHECK(primary() == "b");

  SECTION("until it is a replica again") { observe("b:1", as(Role::replica)); }
  SECTION("or no agent speaks for it") { observe("b:1", {}); }
  CHECK(primary() == "a");
}

TEST_CASE_METHOD(Pair, "a node that merely calls itself a primary is no candidate") {
  SECTION("an old primary that wakes while the new one is cut") {
    observe("a:1", as(Role::primary, cut()));
    set_topology(with_primary("b", "a"));
    observe("b:1", as(Role::primary, cut()));
    observe("a:1", as(Role::primary));
  }
  SECTION("a replica that was detached from a healthy primary") {
    observe("b:1", as(Role::primary));
    observe("a:1", as(Role::primary, cut()));
  }
  SECTION("one that was the primary once, and has since been replaced") {
    observe("b:1", as(Role::primary));
    observe("a:1", as(Role::replica));
    REQUIRE(candidates() == Names{"b:1"});
    set_topology(with_primary("b", "a"));
    set_topology(with_primary("a", "b"));
  }
  SECTION("one in a shadow verdict") {
    observe("a:1", as(Role::primary, cut()));
    observe("b:1", {.role = Role::primary, .shadow = true});
  }
  CHECK(candidates().empty());
}

}  // namespace precog::test
