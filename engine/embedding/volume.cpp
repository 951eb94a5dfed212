// Moving point i changes its own distribution over its neighbours, and that of each point that sees it:
//
//   g_i = 4 tau_i^2 Cov_p(.|i) (x) + 4 sum_j tau_j^2 p(i|j) (1 - p(i|j)) (x_j - x_i) (x_j - x_i)^T

#include <fmt/format.h>

#include "engine/embedding/cloud.hpp"
#include "engine/io/text/numbers.hpp"
#include "kernels/core/error.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo::embedding {
namespace {

constexpr Index usual_volume_neighbours = 30;

/// One for each point, or none if they follow from the perplexity.
std::vector<double> given_scales(const VolumeSettings& settings, const Cloud& cloud, const Ranks& ranks) {
  if (settings.tau.empty()) return {};
  if (settings.perplexity)
    throw InputError(fmt::format("{} and {} do not go together", key("tau"), key("perplexity")));
  const std::optional<double> same = parse_number<double>(settings.tau);
  std::vector<double> scales(cloud.size(), same.value_or(0));
  if (!same) {
    const Items array(settings.tau, {.items = cloud.size()}, {}, ranks);
    if (array.size() != cloud.size())
      throw InputError(fmt::format("{} has {} values, but {} has {} points", array.array().name(),
                                   array.size(), cloud.items().array().name(), cloud.size()));
    array.pair_with(cloud.items(), true);
    array.read({0, array.size()}, scales.data());
  }
  for (Index i = 0; i < cloud.size(); ++i) {
    const bool usable = scales[i] > 0 && scales[i] < 1e80;
    if (!usable)
      throw InputError(fmt::format("{} is {} for {}, but it must be positive and finite", key("tau"),
                                   scales[i], cloud.items().name_of(i)));
  }
  return scales;
}

/// Every point's distribution, on every rank.
class NeighbourModel {
 public:
  NeighbourModel(const Cloud& cloud, Index k, double perplexity, const std::vector<double>& scales,
                 const Ranks& ranks)
      : cloud_(cloud),
        k_(k),
        neighbours_(cloud.find_neighbours(k)),
        probabilities_(neighbours_.size()),
        scales_(cloud.share().size()),
        seen_by_(cloud.size()) {
    cloud.for_share("calibrating", [&](Index point, int /*thread*/) {
      const Index place = point - cloud.share().first;
      const Vector s = cloud.squared_distances(point, std::span(neighbours_).subspan(place * k, k));
      scales_[place] = scales.empty() ? calibrated_scale(s, perplexity) : scales[point];
      Vector::Map(&probabilities_[place * k], k) = softmax(-scales_[place] * s);
    });
    neighbours_ = ranks.join(neighbours_);
    probabilities_ = ranks.join(probabilities_);
    scales_ = ranks.join(scales_);
    for (Index link = 0; link < std::ssize(neighbours_); ++link) seen_by_[neighbours_[link]].push_back(link);
  }

  /// The metric is this times its transpose.
  Matrix root_of_metric(Index point) const {
    Matrix root(cloud_.width(), k_ + std::ssize(seen_by_[point]));
    const Vector p = Vector::Map(&probabilities_[point * k_], k_);
    for (Index j = 0; j < k_; ++j) root.col(j) = cloud_.offset(point, neighbours_[point * k_ + j]);
    const Vector mean = root.leftCols(k_) * p;
    for (Index j = 0; j < k_; ++j) root.col(j) = 2 * scales_[point] * std::sqrt(p[j]) * (root.col(j) - mean);
    for (Index column = k_; const Index link : seen_by_[point]) {
      const double q = probabilities_[link];
      root.col(column++) = 2 * scales_[link / k_] * std::sqrt(q * (1 - q)) * cloud_.offset(point, link / k_);
    }
    return root;
  }

 private:
  const Cloud& cloud_;
  Index k_;
  std::vector<Index> neighbours_;
  std::vector<double> probabilities_;
  std::vector<double> scales_;
  std::vector<std::vector<Index>> seen_by_;
};

/// Over the largest eigenvalues. Minus infinity if one of them is 0 to rounding.
double log_volume_of(const Matrix& root, Index dimension) {
  const Vector values =
      eigensystem(root.rows() < root.cols() ? gram_of(root.transpose()) : gram_of(root), false).values;
  const Vector largest = values.tail(dimension);
  return largest[0] > 1e-14 * values.sum() ? largest.array().log().sum() / 2 : -HUGE_VAL;
}

}  // namespace

void VolumeSettings::declare(SettingList& list) {
  cloud.declare(list, usual_volume_neighbours, true);
  list.real("perplexity", perplexity, {1.001},
            "How many neighbours a point's distribution is in effect spread over")
      .by_default("1 + (k - 1) / 3");
  list.text("tau", tau, "VALUE|ARRAY", "In its place, what multiplies a point's squared distances")
      .by_default("none");
  list.integer("dimension", dimension, {1}, "The volume is that of this many of the metric's longest axes")
      .by_default("the least of 10, k - 1 and the points' own");
  list.flag("tensors", tensors, "Also write each point's /metric");
}

CloudResult measure_volumes(const VolumeSettings& settings, Runtime& runtime) {
  const Cloud cloud(settings.cloud.points, settings.cloud.arrays, runtime);
  const Index k = cloud.neighbours_for(settings.cloud.neighbours, usual_volume_neighbours);
  const Index width = cloud.width();
  const Index dimension = settings.dimension.value_or(std::min({Index{10}, k - 1, width}));
  if (dimension > std::min(k, width))
    throw InputError(fmt::format("{} {} is more than the {} neighbours or the {} columns of {}",
                                 key("dimension"), dimension, k, width, cloud.items().array().name()));
  const double perplexity = perplexity_for(settings.perplexity, 1 + static_cast<double>(k - 1) / 3, k);
  const std::vector<double> scales = given_scales(settings, cloud, runtime.ranks());
  std::vector<ResultPart> parts = {{"result", cloud.precision()}};
  if (settings.tensors) parts.push_back({"metric", cloud.precision(), {width, width}});
  const ResultLayout layout =
      layout_for(cloud.items(), parts, {}, provenance(settings, "embedding volume", {cloud.items()}));
  std::vector<std::string> paths = paths_of({cloud.items()});
  if (!scales.empty() && !parse_number<double>(settings.tau)) paths.push_back(array_path(settings.tau));
  ResultStream stream(runtime, settings.cloud.output, paths, layout);

  const NeighbourModel model(cloud, k, perplexity, scales, runtime.ranks());
  Index flat_points = 0;
  const Index entries = settings.tensors ? width * width : 0;
  stream.for_batches(
      "measuring", cloud.size(), runtime.threads() * std::min<Index>(256, ceil_div(1 << 20, entries + 1)),
      [&](Turn turn) {
        std::vector<double> volumes(turn.now.size());
        std::vector<double> metrics(turn.now.size() * entries);
        parallel_for(runtime.threads(), turn.now.size(), 1, [&](Index row, Index /*last*/, int /*thread*/) {
          const Matrix root = model.root_of_metric(turn.now.first + row);
          volumes[row] = log_volume_of(root, dimension);
          if (settings.tensors)
            Matrix::Map(&metrics[row * entries], width, width) = gram_of(root.transpose());
        });
        flat_points += std::ranges::count(volumes, -HUGE_VAL);
        stage_as(cloud.precision(), stream, "result", volumes);
        if (settings.tensors) stage_as(cloud.precision(), stream, "metric", metrics);
      });
  stream.finish();
  if (const Index count = runtime.ranks().sum(flat_points); count > 0)
    runtime.warn(fmt::format(
        "the neighbours of {} points span fewer than {} dimensions, so their volume is 0; try a smaller {}",
        count, dimension, key("dimension")));
  return {{cloud.size(), 0, result_shape(layout), cloud.precision()}, k};
}

}  // namespace infogeo::embedding
