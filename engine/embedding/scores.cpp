#include "engine/embedding/scores.hpp"

#include <fmt/format.h>

#include <boost/math/quadrature/gauss.hpp>
#include <boost/math/quadrature/gauss_kronrod.hpp>

#include "engine/runtime/reproducible_sum.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo::embedding {
namespace {

/// The tau at which softmax(-tau s) has the entropy log(perplexity). If more neighbours than that tie for the
/// nearest, it is large enough to leave only those. Found by Newton's method on log tau, inside a bracket.
double calibrated_scale(const Vector& squared_distances, double perplexity) {
  const Eigen::ArrayXd s = squared_distances.array() - squared_distances.minCoeff();
  if (s.maxCoeff() == 0) return squared_distances[0] > 0 ? 1 / squared_distances[0] : 1;
  double low = std::log(1e-9 / s.maxCoeff());
  double high = std::log(60 / (s > 0).select(s, HUGE_VAL).minCoeff());
  if (static_cast<double>((s == 0).count()) >= perplexity) return std::exp(high);
  double now = -std::log(s.mean());
  for (int steps = 0; steps < 200; ++steps) {
    const Eigen::ArrayXd x = (std::exp(now) * s).min(600);
    const Eigen::ArrayXd weights = (-x).exp();
    const double mean = (weights * x).sum() / weights.sum();
    const double excess = mean + std::log(weights.sum() / perplexity);
    if (std::abs(excess) < 1e-13) break;
    (excess > 0 ? low : high) = now;
    now += excess * weights.sum() / (weights * (x - mean).square()).sum();
    const bool inside = now > low && now < high;
    if (!inside) now = (low + high) / 2;
  }
  return std::exp(now);
}

double accumulated_information(const Vector& squared_distances) {
  Eigen::ArrayXd s = squared_distances.array() - squared_distances.minCoeff();
  // Distances that differ by rounding alone would add a stretch of the curve that is not there.
  s = (s > 1e-13 * squared_distances.minCoeff()).select(s, 0);
  if (s.maxCoeff() == 0) return 0;
  s /= s.maxCoeff();
  // With tau = sinh(u), each scale of the distances gets its share of the nodes.
  const auto speed = [&](double u) {
    const Eigen::ArrayXd x = std::sinh(u) * s;
    const Eigen::ArrayXd weights = (x < 100).select((-x.min(100)).exp(), 0);
    const double mean = (weights * s).sum() / weights.sum();
    return std::cosh(u) * std::sqrt((weights * (s - mean).square()).sum() / weights.sum());
  };
  const double end = std::asinh(70 / (s > 0).select(s, 1).minCoeff());
  return boost::math::quadrature::gauss_kronrod<double, 31>::integrate(speed, 0, end, 8, 1e-8);
}

constexpr int gap_nodes = 12;
/// At each node: the variance of y, that of z - y, and their covariance. They have the determinant of y and
/// z.
constexpr Index gap_moments = 3 * gap_nodes * gap_nodes;

/// Gauss and Legendre's rule in the logarithm, from 1 to `sharpest`.
struct SharpnessRule {
  explicit SharpnessRule(double sharpest) {
    using Rule = boost::math::quadrature::gauss<double, gap_nodes>;
    const double half = std::log(sharpest) / 2;
    for (int i = 0; i < gap_nodes; ++i) {
      nodes[i] = std::exp(half * (1 + (i % 2 == 0 ? 1 : -1) * Rule::abscissa()[i / 2]));
      weights[i] = half * Rule::weights()[i / 2] * nodes[i];
    }
  }

  std::array<double, gap_nodes> nodes{};
  std::array<double, gap_nodes> weights{};
};

Eigen::ArrayXd calibrated(const Vector& squared_distances, double perplexity) {
  return calibrated_scale(squared_distances, perplexity) *
         (squared_distances.array() - squared_distances.minCoeff());
}

/// A point with this many nearest neighbours has the same distribution at every scale, and sweeps no area.
bool is_tied(const Eigen::ArrayXd& calibrated_distances, double perplexity) {
  return static_cast<double>((calibrated_distances == 0).count()) >= perplexity;
}

Vector moments_of(const Eigen::ArrayXd& y, const Eigen::ArrayXd& z, const SharpnessRule& rule) {
  Vector moments(gap_moments);
  const Eigen::ArrayXd change = z - y;
  Eigen::ArrayXd p = y;
  for (Index place = 0; const double a : rule.nodes) {
    for (const double b : rule.nodes) {
      p = a * y + b * z;
      p -= p.minCoeff();
      p = (p < 200).select((-p.min(200)).exp().eval(), 0);
      p /= p.sum();
      const auto u = y - (p * y).sum();
      const auto v = change - (p * change).sum();
      moments.segment<3>(3 * place++) << (p * u * u).sum(), (p * v * v).sum(), (p * u * v).sum();
    }
  }
  return moments;
}

double gap_between(const Cloud& data, const std::vector<Index>& in_data, const Cloud& embedding, Index k,
                   double perplexity, const SharpnessRule& rule) {
  Runtime& runtime = data.runtime();
  const std::vector<Index> in_embedding = embedding.find_neighbours(k);
  ReproducibleSums sums(gap_moments);
  std::mutex mutex;
  Index collapsed = 0;
  data.for_share("comparing", [&](Index point, int /*thread*/) {
    const Index first = (point - data.share().first) * k;
    std::vector<Index> both(&in_data[first], &in_data[first] + k);
    both.insert(both.end(), &in_embedding[first], &in_embedding[first] + k);
    std::ranges::sort(both);
    both.erase(std::ranges::unique(both).begin(), both.end());
    const Eigen::ArrayXd y = calibrated(data.squared_distances(point, both), perplexity);
    const Eigen::ArrayXd z = calibrated(embedding.squared_distances(point, both), perplexity);
    const Vector moments = moments_of(y, z, rule);
    const std::scoped_lock lock(mutex);
    collapsed += is_tied(z, perplexity) && !is_tied(y, perplexity) ? 1 : 0;
    for (Index j = 0; j < gap_moments; ++j) sums.add(j, moments[j]);
  });
  const std::vector<double> g = sums.totals(runtime.ranks());
  collapsed = runtime.ranks().sum(collapsed);
  if (collapsed > 0)
    runtime.warn(fmt::format(
        "{} of the points of {} have {:g} or more equally near neighbours, which makes its gap too small",
        collapsed, embedding.items().array().name(), perplexity));
  if (2 * collapsed > data.size()) return NAN;
  double area = 0;
  for (int node = 0; node < gap_nodes * gap_nodes; ++node) {
    const double determinant = g[3 * node] * g[3 * node + 1] - g[3 * node + 2] * g[3 * node + 2];
    area += rule.weights.at(node / gap_nodes) * rule.weights.at(node % gap_nodes) *
            std::sqrt(std::max(determinant, 0.0));
  }
  return area;
}

/// Half the sum of the logarithms of the largest eigenvalues; minus infinity if one is 0 to rounding.
double log_volume_of(const Matrix& root, Index dimension) {
  const Vector values =
      eigensystem(root.rows() < root.cols() ? gram_of(root.transpose()) : gram_of(root), false).values;
  const Vector largest = values.tail(dimension);
  return largest[0] > 1e-14 * values.sum() ? largest.array().log().sum() / 2 : -HUGE_VAL;
}

}  // namespace

Vector local_information(const Cloud& cloud, Index k) {
  const std::vector<Index> neighbours = cloud.find_neighbours(k);
  std::vector<double> mine(cloud.share().size());
  cloud.for_share("integrating", [&](Index point, int /*thread*/) {
    const Index place = point - cloud.share().first;
    mine[place] =
        accumulated_information(cloud.squared_distances(point, std::span(neighbours).subspan(place * k, k)));
  });
  return Vector::Map(cloud.runtime().ranks().join(mine).data(), cloud.size());
}

std::vector<double> embedding_gaps(const Cloud& data, const std::vector<Cloud>& embeddings,
                                   const GapOptions& options) {
  const std::vector<Index> in_data = data.find_neighbours(options.k);
  const SharpnessRule rule(options.sharpest);
  std::vector<double> gaps;
  for (const Cloud& embedding : embeddings)
    gaps.push_back(gap_between(data, in_data, embedding, options.k, options.perplexity, rule));
  return gaps;
}

NeighbourModel::NeighbourModel(const Cloud& cloud, Index k, double perplexity,
                               const std::vector<double>& scales)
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
  const Ranks& ranks = cloud.runtime().ranks();
  neighbours_ = ranks.join(neighbours_);
  probabilities_ = ranks.join(probabilities_);
  scales_ = ranks.join(scales_);
  for (Index link = 0; link < std::ssize(neighbours_); ++link) seen_by_[neighbours_[link]].push_back(link);
}

Matrix NeighbourModel::root_of_metric(Index point) const {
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

Volumes NeighbourModel::volumes(Range points, Index dimension, bool with_metrics) const {
  const Index width = cloud_.width();
  const Index entries = with_metrics ? width * width : 0;
  Volumes found{std::vector<double>(points.size()), std::vector<double>(points.size() * entries)};
  parallel_for(cloud_.runtime().threads(), points.size(), 1, [&](Index row, Index /*last*/, int /*thread*/) {
    const Matrix root = root_of_metric(points.first + row);
    found.logarithms[row] = log_volume_of(root, dimension);
    if (with_metrics) Matrix::Map(&found.metrics[row * entries], width, width) = gram_of(root.transpose());
  });
  return found;
}

}  // namespace infogeo::embedding
