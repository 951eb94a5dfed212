#include "engine/evolution/objectives/worker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/numbers.hpp"

namespace infogeo::evolution {

Answer parse_answer(std::string_view text) {
  text = trim(text);
  std::string spelt(text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text);
  std::ranges::replace_if(spelt, [](char c) { return c == 'd' || c == 'D'; }, 'e');  // Fortran's exponent
  const std::size_t sign = spelt.find_last_of("+-");  // from which it drops the E if that has three digits
  if (spelt.find('.') < sign && sign != std::string::npos && sign + 4 == spelt.size() &&
      spelt.find_first_of("eE") == std::string::npos)
    spelt.insert(sign, "e");
  // The wider type takes what would overflow or underflow.
  if (!parse_number<double>(spelt) && !parse_number<long double>(spelt)) {
    return {no_value, EvaluationStatus::unreadable,
            fmt::format("the program gave '{}', which is not a number", excerpt(text))};
  }
  const double value = parse_number<double>(spelt).value_or(std::strtod(spelt.c_str(), nullptr));
  return {value, status_of(value), std::isfinite(value) ? "" : fmt::format("the program gave {}", value)};
}

}  // namespace infogeo::evolution
