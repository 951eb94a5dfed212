// With y and z a point's calibrated squared distances in the data and in the embedding, softmax(-a y - b z)
// sweeps a surface as a and b vary. The gap is its area, which is 0 only if y and z are alike.

#include <fmt/format.h>

#include <boost/math/quadrature/gauss.hpp>

#include "engine/embedding/cloud.hpp"
#include "engine/runtime/reproducible_sum.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::embedding {
namespace {

constexpr Index usual_gap_neighbours = 100;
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

/// Its distribution is then the same at every scale, and sweeps no area.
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
                   double perplexity, const SharpnessRule& rule, Runtime& runtime) {
  const std::vector<Index> in_embedding = embedding.find_neighbours(k);
  ReproducibleSums sums(gap_moments);
  std::mutex turn;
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
    const std::scoped_lock lock(turn);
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

}  // namespace

void GapSettings::declare(SettingList& list) {
  cloud.declare(list, usual_gap_neighbours);
  list.arguments("embeddings", embeddings, "Arrays with a row for each of those points");
  list.real("perplexity", perplexity, {1.001}, "Of each point's distributions at their broadest")
      .by_default("k / 2");
  list.real("sharpest", sharpest, {1.001, 100},
            "Their squared distances are multiplied by factors from 1 to this");
}

CloudResult measure_gaps(const GapSettings& settings, Runtime& runtime) {
  const Cloud data(settings.cloud.points, settings.cloud.arrays, runtime);
  const Index k = data.neighbours_for(settings.cloud.neighbours, usual_gap_neighbours);
  const double perplexity = perplexity_for(settings.perplexity, std::max(static_cast<double>(k) / 2, 1.5), k);
  std::vector<Cloud> embeddings;
  std::vector<Items> inputs = {data.items()};
  for (const std::string& name : settings.embeddings) {
    const Items& items =
        inputs.emplace_back(embeddings.emplace_back(name, settings.cloud.arrays, runtime).items());
    if (items.size() != data.size())
      throw InputError(fmt::format("{} has {} points, but {} has {}", items.array().name(), items.size(),
                                   data.items().array().name(), data.size()));
    if (!pair_rows(data.items().array().row_names(), items.array().row_names(), false).empty())
      throw InputError(fmt::format("{} has the ids of {} in another order\nPut them in the same order.",
                                   items.array().name(), data.items().array().name()));
  }
  const Index count = std::ssize(embeddings);
  ResultLayout layout{{count}, {{"result"}}, "item", {}, provenance(settings, "embedding gap", inputs)};
  for (const Cloud& embedding : embeddings) layout.ids.push_back(embedding.items().array().name());
  ResultStream stream(runtime, settings.cloud.output, paths_of(inputs), layout);

  const std::vector<Index> in_data = data.find_neighbours(k);
  CloudResult result{{data.size(), 0, {count}}, k};
  for (const Cloud& embedding : embeddings)
    result.values.push_back(
        gap_between(data, in_data, embedding, k, perplexity, SharpnessRule(settings.sharpest), runtime));
  stream.write("result", result.values);
  stream.finish();
  return result;
}

}  // namespace infogeo::embedding
