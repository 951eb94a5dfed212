#include "engine/geometry/detail/karcher_descent.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>

#include "engine/runtime/progress.hpp"
#include "engine/runtime/reproducible_sum.hpp"

namespace infogeo::geometry {
namespace {

/// The input of SumSegments: a segment for each group that has members in a tile of consecutive points.
struct Segments {
  std::vector<WeightedRow> terms;
  std::vector<Index> starts{0};
  std::vector<std::int32_t> groups;
  std::vector<double> weights;

  Index size() const { return std::ssize(groups); }

  /// `items` start at a tile's edge.
  static Segments of(Range items, std::span<const Status> statuses, const Membership& membership,
                     Index tile) {
    Segments all;
    const auto group_of = [&](const WeightedRow& term) { return membership.group(items.first + term.row); };
    for (Index first = 0; first < items.size(); first += tile) {
      const Index start = std::ssize(all.terms);
      for (Index row = first; row < std::min(first + tile, items.size()); ++row) {
        const WeightedRow term{row, membership.weight(items.first + row)};
        if (statuses[row] == Status::fine && term.weight > 0 && group_of(term) >= 0)
          all.terms.push_back(term);
      }
      if (membership.groups > 1) std::ranges::stable_sort(std::span(all.terms).subspan(start), {}, group_of);
      for (Index t = start; t < std::ssize(all.terms); ++t) {
        if (t == start || group_of(all.terms[t]) != all.groups.back()) {
          all.groups.push_back(group_of(all.terms[t]));
          all.weights.push_back(0);
          all.starts.push_back(t);
        }
        all.weights.back() += all.terms[t].weight;
        ++all.starts.back();
      }
    }
    return all;
  }
};

double inner(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// Chooses the steps towards one Karcher mean. A full step overshoots where the points are far apart and the
/// curvature is negative, so the length is Barzilai and Borwein's (1988), and a step that raises the variance
/// above its recent values is taken back (Grippo, Lampariello and Lucidi, 1986).
class Descent {
 public:
  /// Where the curvature is positive a full step falls short, and one `may_lengthen`.
  Descent(double tolerance, double epsilon, bool may_lengthen)
      : tolerance_(tolerance), epsilon_(epsilon), may_lengthen_(may_lengthen) {}

  /// What to make of a trial point.
  enum class Outcome { rejected, accepted, best };

  /// `pull` is the mean logarithm of the points at the trial, and `back` that of the last accepted point.
  Outcome observe(std::vector<double> pull, double variance, std::span<const double> back);
  /// Finishes at once, for a group without weight.
  void skip() { report_.converged = finished_ = true; }

  bool finished() const { return finished_; }
  /// The step from the last accepted point to the next trial.
  double step(std::size_t coordinate) const { return finished_ ? 0 : length_ * pull_[coordinate]; }
  /// Describes the best point so far.
  const MeanReport& report() const { return report_; }

 private:
  double tolerance_;
  double epsilon_;
  bool may_lengthen_;
  std::vector<double> pull_;
  double pull_norm_ = 0;
  double length_ = 1;
  std::deque<double> recent_variances_;
  Index best_iteration_ = 0;
  bool finished_ = false;
  MeanReport report_;
};

Descent::Outcome Descent::observe(std::vector<double> pull, double variance, std::span<const double> back) {
  constexpr double shortest = 1e-3;
  constexpr std::size_t remembered = 5;
  constexpr int patience = 12;
  const bool is_start = ++report_.iterations == 1;
  const double norm = std::sqrt(inner(pull, pull));
  if (is_start && !std::isfinite(norm + variance)) {
    report_.gradient_norm = report_.variance = NAN;
    finished_ = true;
    return Outcome::rejected;
  }

  // A step that rounding has changed by half cannot be improved on.
  const double meant = length_ * pull_norm_;
  const bool at_rounding = !is_start && std::abs(std::sqrt(inner(back, back)) - meant) > meant / 2 &&
                           meant < 0.1 * std::max(1.0, std::sqrt(variance));
  const bool is_best = is_start || norm < report_.gradient_norm;
  const bool is_worse =
      !is_start && !(variance <= std::ranges::max(recent_variances_) * (1 + std::sqrt(epsilon_)));
  const bool rejected = !std::isfinite(norm + variance) || (is_worse && !is_best);
  if (rejected) {
    length_ /= 4;
  } else {
    const double curvature = meant * pull_norm_ + inner(back, pull);
    const double longest = may_lengthen_ && norm > 0 ? std::clamp(0.3 / norm, 1.0, 1 / shortest) : 1;
    if (!is_start)
      length_ = curvature > 0 ? std::clamp(meant * meant / curvature, shortest, longest)
                              : std::min(2 * std::max(length_, 0.5), longest);
    pull_ = std::move(pull);
    pull_norm_ = norm;
    recent_variances_.push_back(variance);
    if (recent_variances_.size() > remembered) recent_variances_.pop_front();
    if (is_best) {
      report_.gradient_norm = norm;
      report_.variance = variance;
      best_iteration_ = report_.iterations;
    }
  }

  // Ill-conditioned points put noise into the gradient, which then stops falling above the tolerance.
  const double spread = std::sqrt(report_.variance);
  const bool at_noise = report_.iterations - best_iteration_ >= patience &&
                        report_.gradient_norm <= std::sqrt(epsilon_) * spread;
  const bool stuck = length_ < shortest * shortest;
  report_.converged =
      report_.gradient_norm <= tolerance_ * spread || at_noise || (at_rounding && length_ >= shortest);
  finished_ = report_.converged || stuck;
  if (rejected) return Outcome::rejected;
  return is_best ? Outcome::best : Outcome::accepted;
}

}  // namespace

template <class Real>
KarcherDescent<Real>::KarcherDescent(Share share, Manifold<Real>& manifold, Runtime& runtime)
    : manifold_(manifold),
      runtime_(runtime),
      device_(runtime.device()),
      sizes_(manifold.sizes()),
      current_(manifold, device_),
      accepted_(manifold, device_),
      results_(device_),
      for_batches_(std::move(share)),
      tile_(std::clamp<Index>((Index{1} << 14) / sizes_.chart, 1, 256)),
      bases_(device_),
      rows_(device_),
      sums_(device_),
      groups_(device_),
      terms_(device_),
      starts_(device_) {}

template <class Real>
Means<Real> KarcherDescent<Real>::descend(const Membership& membership, const std::vector<Real>& start,
                                          const MeanSettings& settings, bool show_progress) {
  const DistanceTraits traits = manifold_.traits();
  const double tolerance =
      settings.tolerance.value_or(std::max(sizeof(Real) == 4 ? 1e-6 : 1e-12, traits.noise));
  std::vector<Descent> descents(
      membership.groups,
      Descent(tolerance, epsilon_of<Real>, std::isfinite(traits.convex_radius) && traits.noise == 0));
  std::vector<Real> trial = start;
  std::vector<Real> accepted = start;
  Means<Real> means{start};
  accepted_.assign(accepted);
  std::optional<Progress> progress;
  if (show_progress) progress.emplace(runtime_, "averaging", "passes", 0);

  for (Index pass = 1; pass <= settings.iterations; ++pass) {
    current_.assign(trial);
    const std::vector<double> sums = sum_logarithms(membership);
    const std::vector<Real> back = chart(current_.all(), accepted_.all());
    std::vector<Real> steps(back.size());
    for (Index group = 0; group < membership.groups; ++group) {
      Descent& descent = descents[group];
      const double* sum = &sums[group * (sizes_.chart + 2)];
      const double weight = sum[sizes_.chart + 1];
      if (weight == 0) descent.skip();
      if (descent.finished()) continue;
      std::vector<double> pull(sum, sum + sizes_.chart);
      for (double& value : pull) value /= weight;
      const double variance =
          current_.all().statuses[group] == Status::fine ? sum[sizes_.chart] / weight : NAN;
      const auto way_back = back.begin() + group * sizes_.chart;
      const Descent::Outcome outcome =
          descent.observe(std::move(pull), variance, std::vector<double>(way_back, way_back + sizes_.chart));
      const Index place = group * sizes_.raw;
      if (outcome != Descent::Outcome::rejected) std::copy_n(&trial[place], sizes_.raw, &accepted[place]);
      if (outcome == Descent::Outcome::best) std::copy_n(&trial[place], sizes_.raw, &means.points[place]);
      for (Index j = 0; j < sizes_.chart; ++j)
        steps[group * sizes_.chart + j] = static_cast<Real>(descent.step(j));
    }
    if (progress) progress->update(pass);
    // Ranks on unlike GPUs could disagree, and must still leave together.
    if (runtime_.ranks().sum(std::ranges::all_of(descents, &Descent::finished) ? 0 : 1) == 0) break;
    accepted_.assign(accepted);
    trial = moved(accepted_.all(), steps);
  }
  for (const Descent& descent : descents) means.reports.push_back(descent.report());
  return means;
}

template <class Real>
std::vector<double> KarcherDescent<Real>::sum_logarithms(const Membership& membership) {
  const Index width = sizes_.chart + 1;
  ReproducibleSums totals(membership.groups * (width + 1));
  MatrixKernels<Real>& kernels = device_.matrices<Real>();
  runtime_.phases().enter(Phase::compute);
  const auto add_batch = [&](const PointBatch<Real>& batch) {
    const Index count = batch.range.size();
    const Segments segments = Segments::of(batch.range, batch.statuses, membership, tile_);
    const Rows<Real> rows{rows_.resize(count * width).data, width};
    manifold_.to_chart(count, bases_of(batch.range, membership), batch.prepared, rows);
    kernels.for_each_cell(count, SquaredNorm<Real>{rows, sizes_.chart, rows.field(sizes_.chart)});
    kernels.for_each_cell(segments.size(), SumSegments<Real>{rows, terms_.send(segments.terms).data,
                                                             starts_.send(segments.starts).data, width,
                                                             sums_.resize(segments.size() * width).data});
    const std::vector<double> sums = sums_.to_host();
    for (Index segment = 0; segment < segments.size(); ++segment) {
      const Index first = segments.groups[segment] * (width + 1);
      for (Index j = 0; j < width; ++j) totals.add(first + j, sums[segment * width + j]);
      totals.add(first + width, segments.weights[segment]);
    }
  };
  runtime_.ranks().on_each([&] { for_batches_(add_batch, tile_); });
  runtime_.phases().enter(Phase::all_reduce);
  std::vector<double> sums = totals.totals(runtime_.ranks());
  runtime_.phases().enter(Phase::update);
  return sums;
}

template <class Real>
Rows<const Real> KarcherDescent<Real>::bases_of(Range items, const Membership& membership) {
  const Rows<const Real> means = current_.all().prepared;
  if (membership.groups == 1) return {means.data, 0};
  const std::span<std::int32_t> groups = groups_.stage(items.size());
  for (Index i = 0; i < items.size(); ++i) groups[i] = std::max(membership.group(items.first + i), 0);
  const Rows<Real> bases{bases_.resize(items.size() * sizes_.prepared).data, sizes_.prepared};
  device_.matrices<Real>().for_each_cell(items.size(),
                                         Gather<Real>{means, groups_.send().data, bases, sizes_.prepared});
  return bases;
}

template <class Real>
std::vector<Real> KarcherDescent<Real>::moved(const PointBatch<Real>& from, const std::vector<Real>& steps) {
  const View<Real> on_device = rows_.resize(std::ssize(steps));
  device_.write(on_device.data, steps.data(), on_device.bytes());
  const Index count = from.range.size();
  manifold_.from_chart(count, from.prepared, {on_device.data, sizes_.chart},
                       {results_.resize(count * sizes_.raw).data, sizes_.raw});
  return results_.to_host();
}

template <class Real>
std::vector<Real> KarcherDescent<Real>::chart(const PointBatch<Real>& base, const PointBatch<Real>& points) {
  const Index count = base.range.size();
  manifold_.to_chart(count, base.prepared, points.prepared,
                     {results_.resize(count * sizes_.chart).data, sizes_.chart});
  return results_.to_host();
}

template class KarcherDescent<float>;
template class KarcherDescent<double>;

}  // namespace infogeo::geometry
