#pragma once

#include <cstdint>
#include <vector>

namespace infogeo::topics {

/// A topic's counts in the words or documents that have it, by rising row.
struct TopicColumn {
  struct Cell {
    std::int32_t row;
    float count;
  };

  std::vector<Cell> cells;
  double total = 0;

  /// To the last row, or a later one.
  void add(std::int32_t row, float count) {
    if (cells.empty() || cells.back().row != row) cells.push_back({row, 0});
    cells.back().count += count;
    total += count;
  }
};

/// Calls `take(count in a, count in b)` for each row that has either.
template <class Take>
void for_each_row(const TopicColumn& a, const TopicColumn& b, const Take& take) {
  auto other = b.cells.begin();
  for (const TopicColumn::Cell& cell : a.cells) {
    for (; other != b.cells.end() && other->row < cell.row; ++other) take(0.0, other->count);
    const bool shared = other != b.cells.end() && other->row == cell.row;
    take(cell.count, shared ? other++->count : 0.0);
  }
  for (; other != b.cells.end(); ++other) take(0.0, other->count);
}

}  // namespace infogeo::topics
