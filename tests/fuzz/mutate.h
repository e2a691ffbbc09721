#pragma once

#include <array>
#include <random>
#include <string>

namespace precog {

// Applies a few random mutations to real input. Some insert extreme numbers, because a parser that
// accepts the syntax still has to do arithmetic on the value.
inline std::string damaged(std::string text, std::mt19937_64& random) {
  static const std::array<std::string, 9> numbers{"0",
                                                  "-1",
                                                  "2147483648",
                                                  "9223372036854775807",
                                                  "-9223372036854775808",
                                                  "4611686018427387904",
                                                  "1e308",
                                                  "nan",
                                                  "99999999999999999999999"};
  const auto below = [&](std::size_t limit) { return random() % limit; };
  for (std::size_t mutations = 1 + below(2 + text.size() / 100); mutations > 0; --mutations) {
    const std::size_t at = below(text.size() + 1);
    const std::size_t digit = text.find_first_of("0123456789", at);
    const std::size_t kind = below(8);
    if (kind == 0) {
      text.replace(at, 1, 1, static_cast<char>(random()));
    } else if (kind == 1) {
      text.erase(at, 1 + below(1U << below(10)));
    } else if (kind == 2) {
      text.insert(at, text.substr(below(text.size() + 1), below(40)));
    } else if (digit != std::string::npos) {
      text.replace(digit, text.find_first_not_of("0123456789", digit) - digit,
                   numbers.at(below(numbers.size())));
    }
  }
  return text;
}

}  // namespace precog
