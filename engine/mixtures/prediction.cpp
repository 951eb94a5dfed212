#include "engine/mixtures/prediction.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/io/errors.hpp"
#include "engine/maths/special.hpp"
#include "engine/mixtures/detail/tiles.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo::mixtures {
namespace {

/// The posterior predictive density: a mixture of Student's t (Bishop, 2006, 10.2.3). A diagonal component is
/// a product of one t for each column.
class Predictive {
 public:
  Predictive(const Posterior& posterior, const Moments& layout);

  /// The log densities of the tile's rows, in standard units. Overwrites its table.
  std::span<const double> log_densities(Tile& tile) const;

 private:
  const Posterior& posterior_;
  Moments layout_;
  std::vector<double> log_peaks_;  // of each component, with its weight
  std::vector<double> distances_;  // (K, moments)
};

/// How much the doubt about a component's mean shortens squared distances.
double shrinkage_of(const Component& component) { return component.beta / (component.beta + 1); }

Predictive::Predictive(const Posterior& posterior, const Moments& layout)
    : posterior_(posterior), layout_(layout) {
  const Index wisharts = layout.columns / layout.block();
  for (const Component& one : posterior.components()) {
    log_peaks_.push_back(
        std::log(posterior.weight(std::ssize(log_peaks_))) +
        wisharts * (log_gamma((one.nu + 1) / 2) - log_gamma((one.nu + 1 - layout.block()) / 2)) +
        (layout.columns * std::log(shrinkage_of(one) / std::numbers::pi) - one.log_det_scatter) / 2);
    distances_.insert(distances_.end(), one.distance.begin(), one.distance.end());
  }
}

std::span<const double> Predictive::log_densities(Tile& tile) const {
  if (!layout_.diagonal) tile.evaluate(distances_);
  for (Index k = 0; k < std::ssize(log_peaks_); ++k) {
    const Component& one = posterior_.components()[k];
    const double shrinkage = shrinkage_of(one);
    const std::span logs(tile.table()[k], tile.size());
    if (layout_.diagonal) {
      std::ranges::fill(logs, 0);
      for (Index j = 0; j < layout_.columns; ++j) {
        const double factor = shrinkage / one.scatter[j];
        for (Index i = 0; i < tile.size(); ++i) {
          const double offset = tile.column(j)[i] - one.mean[j];
          logs[i] += std::log1p(factor * offset * offset);
        }
      }
    } else {
      for (double& distance : logs) distance = std::log1p(shrinkage * std::max(distance, 0.0));
    }
    for (double& value : logs) value = log_peaks_[k] - (one.nu + 1) / 2 * value;
  }
  return tile.normalise();
}

struct RowPredictions {
  std::vector<std::int64_t> components;
  std::vector<double> log_densities;
  std::vector<double> responsibilities;  // (rows, K)
};

class RowPredictor {
 public:
  RowPredictor(const Model& model, const Runtime& runtime)
      : model_(model),
        posterior_(model.prior, model.statistics, runtime.threads()),
        predictive_(posterior_, model.prior.layout),
        tiles_(open_tiles(model.prior.layout, model.components(), runtime)) {}

  /// `values` are those `rows` of the array, and are overwritten.
  RowPredictions predict(const ArrayReader& array, Range rows, std::span<double> values) const {
    standardise(array, rows, values);
    const Index count = model_.components();
    const double log_volume = model_.units.log_volume();
    RowPredictions out{std::vector<std::int64_t>(rows.size()), std::vector<double>(rows.size()),
                       std::vector<double>(rows.size() * count)};
    const auto predict_tile = [&](Index first, Index last, int thread) {
      Tile& tile = *tiles_[thread];
      tile.clear();
      for (Index row = first; row < last; ++row) tile.add(&values[row * array.item_size()]);
      std::ranges::transform(predictive_.log_densities(tile), &out.log_densities[first],
                             [log_volume](double log_density) { return log_density - log_volume; });
      tile.evaluate(posterior_.expected_log_joint());
      tile.normalise();
      const Block<double> table = tile.table();
      for (Index row = first; row < last; ++row) {
        const std::span shares(&out.responsibilities[row * count], count);
        for (Index k = 0; k < count; ++k)
          shares[k] = table[k][row - first] < Tile::least_share ? 0 : table[k][row - first];
        out.components[row] = std::ranges::max_element(shares) - shares.begin();
      }
    };
    parallel_for(static_cast<int>(tiles_.size()), rows.size(), Tile::capacity, predict_tile);
    return out;
  }

 private:
  void standardise(const ArrayReader& array, Range rows, std::span<double> values) const {
    constexpr double farthest = 1e100;  // its square, times any precision, is finite
    model_.units.standardise(values);
    const auto far = std::ranges::find_if(values, [](double z) { return std::abs(z) > farthest; });
    if (far == values.end()) return;
    const Index place = far - values.begin();
    throw input_error("{} of {} is far from all that the mixture was trained on\nCheck its unit.",
                      column_name(array, place % array.item_size()),
                      array.item_name(rows.first + place / array.item_size()));
  }

  const Model& model_;
  Posterior posterior_;
  Predictive predictive_;
  Tiles tiles_;
};

}  // namespace

ResultLayout prediction_layout(const Model& model, const ArrayReader& array, Element precision) {
  return {.batch_shape = {array.items()},
          .parts = {{"result", Element::int64},
                    {"log_density", precision},
                    {"responsibilities", precision, {model.components()}}},
          .ids = array.ids()};
}

double predict(const Model& model, const Items& rows, ResultStream& stream, std::optional<Element> precision,
               Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const Index width = rows.array().item_size();
  runtime.note_host_work();
  if (!runtime.device().is_host())
    runtime.warn("a mixture's predictions have no GPU path, so the CPU does the work");
  const RowPredictor predictor(model, runtime);
  // Whole tiles, so that they and the bits are the same on any number of ranks.
  const Index at_once = Tile::capacity * std::clamp<Index>(4096 / (width + model.components()), 16, 256);
  HostFeed<double> feed(checked_rows(rows));
  RowPredictions mine;
  const auto predict_batch = [&](BatchRanges turn) {
    mine = predictor.predict(rows.array(), turn.now, feed.take(turn));
    if (!precision) return;
    std::ranges::copy(mine.components, stream.stage<std::int64_t>("result", turn.now.size()).begin());
    stage_as(*precision, stream, "log_density", mine.log_densities);
    stage_as(*precision, stream, "responsibilities", mine.responsibilities);
  };
  double sum = 0;  // on the root, in the rows' order
  stream.for_whole_batches("predicting", "rows", rows.size(), at_once, predict_batch, [&] {
    for (const double log_density : ranks.gather(std::exchange(mine, {}).log_densities)) sum += log_density;
  });
  return ranks.join(std::vector{sum})[0] / rows.size();
}

}  // namespace infogeo::mixtures
