#include "engine/topics/detail/assignment.hpp"

#include <cmath>
#include <numeric>
#include <utility>

namespace infogeo::topics {

// The Hungarian method by shortest augmenting paths, with minus the gains as costs. Prices keep the costs
// less the prices from being negative, so that Dijkstra's search finds each path.
std::vector<Index> best_assignment(View<const double, 2> gains) {
  constexpr Index nobody = -1;
  const auto [rows, columns] = gains.extents;
  std::vector<Index> column_of(rows, nobody);
  std::vector<Index> row_of(columns, nobody);
  std::vector<double> row_price(rows);
  std::vector<double> column_price(columns);
  std::vector<Index> reached_from(columns);
  std::vector<Index> order(columns);  // the first `settled` have their final distance
  std::iota(order.begin(), order.end(), 0);

  for (Index start = 0; start < rows; ++start) {
    std::vector<double> distance(columns, HUGE_VAL);
    double length = 0;
    Index settled = 0;
    for (Index row = start; row != nobody; row = row_of[order[settled++]]) {
      Index closest = settled;
      double least = HUGE_VAL;
      for (Index i = settled; i < columns; ++i) {
        const Index column = order[i];
        const double through_row = length - gains[row][column] - row_price[row] - column_price[column];
        if (through_row < distance[column]) {
          distance[column] = through_row;
          reached_from[column] = row;
        }
        // A free column ends the search, so it wins a tie.
        if (distance[column] < least || (distance[column] == least && row_of[column] == nobody)) {
          least = distance[column];
          closest = i;
        }
      }
      std::swap(order[settled], order[closest]);
      length = least;
    }

    row_price[start] += length;
    for (Index i = 0; i + 1 < settled; ++i) {
      row_price[row_of[order[i]]] += length - distance[order[i]];
      column_price[order[i]] -= length - distance[order[i]];
    }
    for (Index column = order[settled - 1]; column != nobody;) {
      row_of[column] = reached_from[column];
      column = std::exchange(column_of[reached_from[column]], column);
    }
  }
  return column_of;
}

}  // namespace infogeo::topics
