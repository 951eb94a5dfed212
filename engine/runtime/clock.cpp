#include "engine/runtime/clock.hpp"

#include <algorithm>
#include <cmath>

#include "engine/io/text/numbers.hpp"

namespace infogeo {
namespace {

/// Seconds in [D-]HH:MM:SS.
std::optional<double> parse_clock(std::string_view text) {
  double seconds = 0;
  if (const std::size_t dash = text.find('-'); dash != std::string_view::npos) {
    const auto days = parse_number<unsigned>(text.substr(0, dash));
    if (!days) return std::nullopt;
    seconds = *days * 86400.0;
    text.remove_prefix(dash + 1);
  }
  if (std::ranges::count(text, ':') != 2) return std::nullopt;
  for (const double unit : {3600, 60, 1}) {
    const std::size_t colon = text.find(':');
    const auto amount = parse_number<unsigned>(text.substr(0, colon));
    if (!amount || (unit < 3600 && *amount >= 60)) return std::nullopt;
    seconds += *amount * unit;
    text.remove_prefix(colon == std::string_view::npos ? text.size() : colon + 1);
  }
  return seconds;
}

}  // namespace

std::optional<double> parse_duration(std::string_view text) {
  if (text.empty()) return std::nullopt;
  std::optional<double> seconds;
  if (const std::size_t unit = std::string_view("smhd").find(text.back()); unit != std::string_view::npos) {
    constexpr double seconds_in[] = {1, 60, 3600, 86400};
    seconds = parse_number<double>(text.substr(0, text.size() - 1));
    if (seconds) *seconds *= seconds_in[unit];
  } else {
    seconds = parse_clock(text);
  }
  return seconds && std::isfinite(*seconds) && *seconds >= 0 ? seconds : std::nullopt;
}

}  // namespace infogeo
