#include "engine/mixtures/detail/kmeans.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "kernels/core/parallel.hpp"
#include "kernels/core/random.hpp"
#include "kernels/matrices/row_operations.hpp"

namespace infogeo::mixtures {
namespace {

/// Each row's nearest centre so far, and its squared distance.
struct Assignment {
  std::vector<Index> labels;
  std::vector<double> distances;

  explicit Assignment(Index rows) : labels(rows), distances(rows, HUGE_VAL) {}

  void offer(View<const double, 2> rows, const double* centre, Index label, int threads) {
    const Index width = rows.extents[1];
    parallel_for(threads, rows.extents[0], ceil_div(1 << 15, width), [&](Index first, Index last, int) {
      for (Index i = first; i < last; ++i) {
        const auto distance =
            sum_of_squares<double>(width, [row = rows[i], centre](Index j) { return row[j] - centre[j]; });
        if (distance >= distances[i]) continue;
        distances[i] = distance;
        labels[i] = label;
      }
    });
  }
  double cost() const { return std::accumulate(distances.begin(), distances.end(), 0.0); }
};

Assignment seed_clusters(View<const double, 2> rows, Index clusters, Random random, int threads) {
  Assignment best(rows.extents[0]);
  best.offer(rows, rows[random.below(rows.extents[0])], 0, threads);
  const int trials = 2 + static_cast<int>(2 * std::log(clusters));
  std::vector<double> running(rows.extents[0]);
  for (Index k = 1; k < clusters && best.cost() > 0; ++k) {
    const Assignment before = best;
    std::partial_sum(before.distances.begin(), before.distances.end(), running.begin());
    for (int trial = 0; trial < trials; ++trial) {
      const Index row =
          std::ranges::lower_bound(running, random.uniform() * running.back()) - running.begin();
      Assignment candidate = before;
      candidate.offer(rows, rows[row], k, threads);
      if (trial == 0 || candidate.cost() < best.cost()) best = std::move(candidate);
    }
  }
  return best;
}

Assignment assign_to_means(View<const double, 2> rows, const std::vector<Index>& labels, Index clusters,
                           int threads) {
  const Index width = rows.extents[1];
  std::vector<double> means(clusters * width);
  std::vector<Index> sizes(clusters);
  for (Index i = 0; i < rows.extents[0]; ++i) {
    ++sizes[labels[i]];
    for (Index j = 0; j < width; ++j) means[labels[i] * width + j] += rows[i][j];
  }
  Assignment next(rows.extents[0]);
  for (Index k = 0; k < clusters; ++k) {
    if (sizes[k] == 0) continue;
    for (Index j = 0; j < width; ++j) means[k * width + j] /= sizes[k];
    next.offer(rows, &means[k * width], k, threads);
  }
  return next;
}

}  // namespace

std::vector<Index> kmeans_labels(View<const double, 2> rows, Index clusters, Index seed, int threads) {
  const Index affordable = (Index{1} << 23) / (rows.size() * clusters);
  std::optional<Assignment> best;
  for (Index attempt = 0; attempt < std::clamp<Index>(affordable, 1, 3); ++attempt) {
    Assignment now =
        seed_clusters(rows, clusters, Random(seed, RandomUse::cluster_seeds, attempt, 1), threads);
    for (Index step = 0; step < std::clamp<Index>(5 * affordable, 5, 20); ++step) {
      const std::vector<Index> before = now.labels;
      now = assign_to_means(rows, before, clusters, threads);
      if (now.labels == before) break;
    }
    if (!best || now.cost() < best->cost()) best = std::move(now);
  }
  return best->labels;
}

}  // namespace infogeo::mixtures
