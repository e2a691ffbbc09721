#include "agent/json.h"

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include <cmath>

namespace precog::agent {
namespace {

void convert(const Json& json, google::protobuf::Value& value) {
  const auto* number = std::get_if<double>(&json.value);
  if (number != nullptr && std::isfinite(*number)) {
    value.set_number_value(*number);
  } else if (const auto* flag = std::get_if<bool>(&json.value)) {
    value.set_bool_value(*flag);
  } else if (const auto* text = std::get_if<std::string>(&json.value)) {
    value.set_string_value(*text);
  } else if (const auto* array = std::get_if<Json::Array>(&json.value)) {
    auto& list = *value.mutable_list_value();
    for (const Json& element : *array) convert(element, *list.add_values());
  } else if (const auto* object = std::get_if<Json::Object>(&json.value)) {
    auto& fields = *value.mutable_struct_value()->mutable_fields();
    for (const auto& member : *object) convert(member.value, fields[member.name]);
  } else {
    value.set_null_value(google::protobuf::NULL_VALUE);
  }
}

}  // namespace

Json::Json() = default;
Json::Json(bool flag) : value{flag} {}
Json::Json(double number) : value{number} {}
Json::Json(int number) : value{static_cast<double>(number)} {}
Json::Json(std::size_t number) : value{static_cast<double>(number)} {}
Json::Json(std::optional<double> number) : value{number.value_or(std::nan(""))} {}
Json::Json(const char* text) : value{std::string{text}} {}
Json::Json(std::string text) : value{std::move(text)} {}
Json::Json(Array array) : value{std::move(array)} {}
Json::Json(Object object) : value{std::move(object)} {}
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json::~Json() = default;

std::string Json::text() const {
  google::protobuf::Value message;
  convert(*this, message);
  std::string result;
  google::protobuf::util::MessageToJsonString(message, &result);
  return result;
}

}  // namespace precog::agent
