#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "engine/mixtures/detail/rows.hpp"
#include "engine/mixtures/detail/tile.hpp"
#include "engine/svi/schedule.hpp"
#include "engine/svi/striped_order.hpp"

namespace infogeo::mixtures {

/// The stripes of an array that belong to this rank, in standard units.
///
/// The stripes are dealt into bundles, each of which gives a batch about one tile, and a rank takes whole
/// bundles. So the rows that share a tile are the same on any number of ranks and threads.
class RowShard {
 public:
  RowShard(const ArrayReader& array, Units units, Index batch, const std::string& resident,
           const Runtime& runtime);

  /// Fills the threads' tiles with this rank's rows of a batch, and calls `work(tile, thread)` on each.
  void for_each_tile(const Minibatch& batch, const Tiles& tiles, const std::function<void(Tile&, int)>& work);

 private:
  struct Window {
    Range rows;
    std::vector<double> values;
  };

  const double* row_at(Index stripe, StripedOrder::Place place);

  const ArrayReader& array_;
  Units units_;
  Index width_;
  Index block_rows_;
  StripedOrder order_;
  Index bundles_;
  Range my_bundles_;
  std::vector<Window> windows_;  // of each stripe: all of it if resident, or else one block
  std::mutex reading_;
};

}  // namespace infogeo::mixtures
