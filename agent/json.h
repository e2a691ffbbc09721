#pragma once

#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace precog::agent {

// A value to be printed as JSON. Its strings must be valid UTF-8.
struct Json {
  using Array = std::vector<Json>;
  struct Member;
  using Object = std::vector<Member>;

  Json();
  Json(bool flag);
  Json(double number);  // NaN stands for null.
  Json(int number);
  Json(std::size_t number);
  Json(std::optional<double> number);
  Json(const char* text);
  Json(std::string text);
  Json(Array array);
  Json(Object object);
  // Out of line, because they are slow to compile wherever a value is spelled out.
  Json(const Json& other);
  Json(Json&& other) noexcept;
  ~Json();

  std::string text() const;

  std::variant<std::monostate, bool, double, std::string, Array, Object> value;
};

struct Json::Member {
  const char* name;
  Json value;
};

}  // namespace precog::agent
