#include "engine/geometry/detail/karcher_descent.hpp"

#include "engine/geometry/detail/descent.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/runtime/reproducible_sum.hpp"

namespace infogeo::geometry {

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
