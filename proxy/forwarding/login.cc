#include "proxy/forwarding/login.h"

#include <span>

#include "common/text.h"
#include "proxy/forwarding/request_framer.h"

namespace precog::proxy {
namespace {

using Arguments = std::span<const std::string_view>;

// Redis takes no sign, space or leading zero.
std::optional<int> plain_number(std::string_view text) {
  const auto number = parse_number<int>(text);
  return number >= 0 && std::to_string(number.value_or(0)) == text ? number : std::nullopt;
}

bool apply_auth(Arguments arguments, LoginChange& change) {
  change.login.credentials = {arguments.begin(), arguments.end()};
  change.has_credentials = true;
  return arguments.size() == 1 || arguments.size() == 2;
}

bool apply_hello(Arguments arguments, LoginChange& change) {
  if (arguments.empty()) return true;
  change.login.protocol = plain_number(arguments[0]).value_or(0);
  for (arguments = arguments.subspan(1); !arguments.empty();) {
    const std::string option = lower_case(arguments[0]);
    if (option == "auth" && arguments.size() > 2 && !change.has_credentials) {
      apply_auth(arguments.subspan(1, 2), change);
      arguments = arguments.subspan(3);
    } else if (option == "setname" && arguments.size() > 1) {
      change.name = arguments[1];
      arguments = arguments.subspan(2);
    } else {
      return false;
    }
  }
  return change.login.protocol == 2 || change.login.protocol == 3;
}

bool apply_select(Arguments arguments, LoginChange& change) {
  const auto database = arguments.size() == 1 ? plain_number(arguments[0]) : std::nullopt;
  change.login.database = database.value_or(0);
  return database.has_value();
}

bool apply_set_name(Arguments arguments, LoginChange& change) {
  if (arguments.size() == 2) change.name = arguments[1];
  return change.name.has_value();
}

bool apply_set_info(Arguments arguments, LoginChange& change) {
  if (arguments.size() != 3) return false;
  const std::string attribute = lower_case(arguments[1]);
  if (attribute == "lib-name") change.library_name = arguments[2];
  if (attribute == "lib-ver") change.library_version = arguments[2];
  return change.library_name || change.library_version;
}

}  // namespace

std::optional<LoginChange> predict_change(const Login& login, CommandKind kind,
                                          std::string_view request) {
  WordReader words{request};
  words.next();
  const auto arguments = words.rest();
  LoginChange change{.login = login};
  change.login.is_guest = false;
  const bool understood = (kind == CommandKind::auth && apply_auth(arguments, change)) ||
                          (kind == CommandKind::hello && apply_hello(arguments, change)) ||
                          (kind == CommandKind::select && apply_select(arguments, change)) ||
                          (kind == CommandKind::set_name && apply_set_name(arguments, change)) ||
                          (kind == CommandKind::set_info && apply_set_info(arguments, change));
  return understood ? std::optional{std::move(change)} : std::nullopt;
}

}  // namespace precog::proxy
