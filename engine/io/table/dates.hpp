#pragma once

// Dates as people write them.

#include <array>
#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace infogeo {

enum class DateOrder { dmy, mdy, ymd };
constexpr auto names_of(DateOrder /*unused*/) { return std::array{"dmy", "mdy", "ymd"}; }

struct DateColumn {
  /// In UTC. A month or a year stands for its start. Nothing for a cell that is no date.
  std::vector<std::optional<std::chrono::sys_seconds>> times;
  /// A cell that another order of day, month and year reads differently, if that order fits the column too.
  std::optional<std::size_t> ambiguous;
};

/// Reads all cells in one order: the one given, or else the one in which most are dates.
DateColumn read_dates(std::span<const std::string> cells, std::optional<DateOrder> order);

}  // namespace infogeo
