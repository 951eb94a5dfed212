#include "engine/mixtures/detail/e_step.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "kernels/matrices.hpp"

namespace infogeo::mixtures {
namespace {

/// Each thread takes a tile through the whole step while it stays in the cache.
class CpuEStep final : public EStep {
 public:
  CpuEStep(RowShard& shard, const Tiles& tiles) : shard_(shard), tiles_(tiles) {}

  void add_batch(const Minibatch& batch, const Posterior& posterior, const MergeRound& round,
                 BatchSums& sums) override {
    const Index count = std::ssize(posterior.expected_log_joint());
    std::mutex adding;
    shard_.for_each_tile(batch, tiles_, [&](Tile& tile, int thread) {
      tile.evaluate(posterior.expected_log_joint());
      const std::span<const double> logs = tile.normalise();
      sums.statistics.add(thread, tile.weighted_moments());
      for (Index place = count; const std::vector<Index>& group : round.groups)
        sums.statistics.add(thread, place++, entropy_lost({group.data(), {std::ssize(group)}}, tile.table()));
      const double sum = std::accumulate(logs.begin(), logs.end(), 0.0);
      const std::scoped_lock lock(adding);
      sums.log_normaliser.add(0, sum);
    });
  }

 private:
  RowShard& shard_;
  const Tiles& tiles_;
};

/// The host gathers the batch's tiles, and the GPU takes many at once through two batched products. Tiles are
/// padded with rows of no weight, so all have one shape. A tile's bits do not depend on the others.
class GpuEStep final : public EStep {
 public:
  GpuEStep(RowShard& shard, const Tiles& tiles, const Moments& layout, Index components,
           const std::vector<double>& noise, Device& device)
      : shard_(shard),
        tiles_(tiles),
        device_(device),
        components_(components),
        moments_(layout.size()),
        tile_values_((1 + layout.columns) * tile_rows),
        factors_(device, factors_of(layout, noise)) {}

  void add_batch(const Minibatch& batch, const Posterior& posterior, const MergeRound& round,
                 BatchSums& sums) override {
    upload_model(posterior.expected_log_joint(), round);
    upload(std::vector<std::int64_t>(components_ * moments_), totals_);
    const Index panel = std::min(moments_, most_in_panel);
    const Index room = tile_values_ + (panel + components_) * tile_rows + components_ * panel;  // of a tile
    const Index at_once = std::clamp<Index>(most_scratch_values / room, 1, 256);
    // One thread gathers, since only the calling thread may use the device.
    shard_.for_each_tile(batch, std::span(tiles_).first(1), [&](const Tile& tile, int /*thread*/) {
      gather(tile.values());
      if (std::ssize(host_sizes_) == at_once) add_gathered(round.size(), sums);
    });
    if (!host_sizes_.empty()) add_gathered(round.size(), sums);
    sums.statistics.add_scaled(totals_.to_host());
  }

 private:
  static constexpr Index most_in_panel = 1024;  // the moments are expanded a panel at a time
  static constexpr Index most_scratch_values = Index{1} << 24;

  template <class T>
  T* upload(const std::vector<T>& values, Buffer<T>& to) {
    const View<T> memory = to.resize(std::ssize(values));
    device_.write(memory.data, values.data(), memory.bytes());
    return memory.data;
  }

  Index panel_size(Index first_moment) const { return std::min(most_in_panel, moments_ - first_moment); }

  void upload_model(const std::vector<double>& coefficients, const MergeRound& round) {
    std::vector<double> panels;  // each is (K, its moments)
    for (Index first = 0; first < moments_; first += most_in_panel) {
      for (Index k = 0; k < components_; ++k)
        std::copy_n(&coefficients[k * moments_ + first], panel_size(first), std::back_inserter(panels));
    }
    upload(panels, coefficients_);
    std::vector<Index> groups(1 + round.size());  // where each group starts, and then the members
    for (Index group = 0; group < round.size(); ++group) {
      groups[group + 1] = groups[group] + std::ssize(round.groups[group]);
      groups.insert(groups.end(), round.groups[group].begin(), round.groups[group].end());
    }
    upload(groups, groups_);
  }

  void gather(Block<const double> tile) {
    host_sizes_.push_back(tile.columns);
    for (Index line = 0; line < tile.rows; ++line) {
      host_values_.insert(host_values_.end(), tile[line], tile[line] + tile.columns);
      host_values_.insert(host_values_.end(), tile_rows - tile.columns, 0.0);
    }
  }

  void add_gathered(Index groups, BatchSums& sums) {
    MatrixKernels<double>& cells = device_.matrices<double>();
    DenseKernels<double>& dense = device_.dense<double>();
    const Index tiles = std::ssize(host_sizes_);
    const auto scratch = [tiles](Buffer<double>& memory, Index size) {
      return Rows<double>{memory.resize(tiles * size).data, size};
    };
    const Rows<const double> values{upload(host_values_, values_), tile_values_};
    const Index* sizes = upload(host_sizes_, sizes_);
    host_values_.clear();
    host_sizes_.clear();
    const Rows<double> expanded = scratch(expanded_, panel_size(0) * tile_rows);
    const Rows<double> table = scratch(table_, components_ * tile_rows);
    const Rows<double> logs = scratch(log_normalisers_, tile_rows);
    const Rows<double> statistics = scratch(statistics_, components_ * panel_size(0));
    const auto expand = [&](Index first) {
      cells.for_each_cell(tiles,
                          ExpandMoments{values, factors_.view().data + first, panel_size(first), expanded});
    };
    const auto k = static_cast<int>(components_);

    // table = coefficients moments: the expected log joint density of each component and row.
    for (Index first = 0; first < moments_; first += most_in_panel) {
      expand(first);
      const Rows<const double> coefficients{coefficients_.view().data + k * first, 0};
      dense.gemm_batched(
          tiles,
          {coefficients, false, expanded, false, table, k, tile_rows, static_cast<int>(panel_size(first))},
          GemmRounding::by_tile, 1, first == 0 ? 0 : 1);
    }
    cells.for_each_cell(tiles, NormaliseResponsibilities{table, k, Tile::least_log_share(), logs});

    // statistics = responsibilities moments^T. This runs backwards, since the last panel is still expanded.
    for (Index first = round_up(moments_, most_in_panel); (first -= most_in_panel) >= 0;) {
      if (first + most_in_panel < moments_) expand(first);
      dense.gemm_batched(
          tiles,
          {table, false, expanded, true, statistics, k, static_cast<int>(panel_size(first)), tile_rows},
          GemmRounding::by_tile);
      cells.for_each_cell(k, AddTileStatistics{statistics,
                                               tiles,
                                               panel_size(first),
                                               sums.statistics.scale(),
                                               {totals_.view().data + first, moments_}});
    }

    const Index* starts = groups_.view().data;
    cells.for_each_cell(tiles, SumTileScores{table, k, logs, sizes, groups, starts, starts + groups + 1,
                                             scratch(scores_, groups + 1)});
    const std::vector<double> scores = scores_.to_host();
    for (auto score = scores.begin(); score != scores.end();) {
      for (Index group = 0; group < groups; ++group) sums.statistics.add(0, k * moments_ + group, *score++);
      sums.log_normaliser.add(0, *score++);
    }
  }

  RowShard& shard_;
  const Tiles& tiles_;
  Device& device_;
  Index components_;
  Index moments_;
  Index tile_values_;
  std::vector<double> host_values_;  // of the gathered tiles
  std::vector<Index> host_sizes_;
  Buffer<MomentFactors> factors_;
  Buffer<double> coefficients_{device_};
  Buffer<Index> groups_{device_};
  Buffer<double> values_{device_};
  Buffer<Index> sizes_{device_};
  Buffer<double> expanded_{device_};
  Buffer<double> table_{device_};
  Buffer<double> log_normalisers_{device_};
  Buffer<double> statistics_{device_};
  Buffer<double> scores_{device_};
  Buffer<std::int64_t> totals_{device_};
};

}  // namespace

std::unique_ptr<EStep> open_e_step(RowShard& shard, const Tiles& tiles, const Moments& layout,
                                   Index components, const std::vector<double>& noise, Device& device) {
  if (device.is_host()) return std::make_unique<CpuEStep>(shard, tiles);
  return std::make_unique<GpuEStep>(shard, tiles, layout, components, noise, device);
}

}  // namespace infogeo::mixtures
