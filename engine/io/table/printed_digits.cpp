#include "engine/io/table/printed_digits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

#include "engine/io/text/numbers.hpp"

namespace infogeo {

void PrintedDigits::Most::offer(int count, double value, bool ends_in_zero) {
  if (count < digits) return;
  if (count > digits) *this = {count};
  ++cells;
  is_padded |= ends_in_zero;
  if (values.size() < 8 && std::ranges::count(values, value) == 0) values.push_back(value);
}

bool PrintedDigits::were_cut(const Most& most) const {
  const bool needs_few = most.is_padded || significant_.digits > 4;
  return most.values.size() >= (needs_few ? 3 : 8) && 2 * most.cells > cells_;
}

void PrintedDigits::see(std::string_view cell, double value) {
  if (value == 0 || !std::isfinite(value)) return;
  int significant = 0;
  int decimals = 0;
  bool is_past_point = false;
  std::size_t at = cell.find_first_of("0123456789.,");
  for (; at < cell.size(); ++at) {
    const char mark = cell[at];
    if (mark == '.' || mark == ',') {
      is_past_point = true;
      continue;
    }
    if (mark < '0' || mark > '9') break;
    significant += significant > 0 || mark != '0' ? 1 : 0;
    decimals += is_past_point ? 1 : 0;
  }
  const bool ends_in_zero = decimals > 1 && cell[at - 1] == '0';
  if (at < cell.size()) {
    const std::size_t exponent = std::min(cell.find_first_of("-0123456789", at), cell.size());
    decimals -= parse_number<std::int16_t>(cell.substr(exponent)).value_or(0);
  }
  if (++cells_ < 200 && are_floats_)
    are_floats_ = parse_number<double>(fmt::format("{}", static_cast<float>(value))) == value;
  significant_.offer(significant, std::abs(value), ends_in_zero);
  decimals_.offer(decimals, std::abs(value), ends_in_zero);
}

Rounding PrintedDigits::rounding() const {
  if (significant_.digits < (cells_ > 100 && decimals_.digits > 2 ? 2 : 3) || decimals_.digits < 1) return {};
  const auto is_usual = [this](const Most& most) { return 5 * most.cells >= 4 * cells_; };
  if (are_floats_ && cells_ > 5 && significant_.digits > 7 && !is_usual(decimals_))
    return float32_rounding;  // as pandas prints them
  if (is_usual(decimals_) ||
      decimals_.cells > significant_.cells)  // as %.6f prints, perhaps without its zeros
    return were_cut(decimals_) ? Rounding{.absolute = std::pow(10.0, -decimals_.digits) / 2} : Rounding();
  return were_cut(significant_) ? Rounding{.relative = std::pow(10.0, 1 - significant_.digits) / 2}
                                : Rounding();
}

Rounding rounding_of_doubles(std::span<const double> values) {
  // A double's last 29 bits are 0 in a float, and the 8 before them in a number that is short by design.
  const auto ends_in_zeros = [](double value, int bits) {
    return std::countr_zero(std::bit_cast<std::uint64_t>(value)) >= bits;
  };
  const auto is_long = [&](double x) { return !ends_in_zeros(x, 37) && x != std::round(x); };
  if (std::ranges::all_of(values, [&](double x) { return ends_in_zeros(x, 29); }))
    return std::ranges::count_if(values, is_long) > 2 ? float32_rounding : Rounding();
  PrintedDigits digits;  // as np.round leaves them, or a table that was read and saved again
  for (const double value : values | std::views::take(1024)) {
    digits.see(fmt::format("{}", value), value);
    if (digits.most_significant_digits() > 15 && value != std::round(value)) return {};
  }
  const Rounding shortest = digits.rounding();
  const double largest = std::abs(std::ranges::max(values, {}, [](double x) { return std::abs(x); }));
  return shortest.at(largest) > 1e-13 * largest ? shortest : Rounding();
}

}  // namespace infogeo
