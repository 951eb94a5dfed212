#include "engine/embedding/cloud.hpp"

#include <fmt/format.h>

#include "engine/runtime/progress.hpp"
#include "engine/runtime/signals.hpp"
#include "kernels/core/error.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/distributions.hpp"
#include "kernels/matrices.hpp"

namespace infogeo::embedding {

void CloudSettings::declare(SettingList& list, Index usual_neighbours, bool needs_output) {
  list.argument("points", points, "An array with a point in each row");
  Setting& path = list.output(output, "The results: .h5, .npy, .csv or .csv.gz");
  needs_output ? path.required() : path.by_default("none");
  list.integer("k", neighbours, {2, 1 << 16}, "How many neighbours a point sees")
      .by_default(fmt::format("{}, or all others", usual_neighbours));
  list.choice("precision", arrays.precision,
              "In which points are kept and neighbours are found, and of the result");
}

Cloud::Cloud(const std::string& array, const ArraySettings& settings, Runtime& runtime)
    : runtime_(runtime),
      items_(array, {.item_rank = ArrayForm::rest}, settings, runtime.ranks()),
      precision_(result_precision(settings, {items_})),
      share_(Range{0, size()}.piece(runtime.ranks().rank(), runtime.ranks().size())) {
  runtime.ranks().on_each([&] { precision_ == Element::float32 ? load(floats_) : load(doubles_); });
}

template <class Real>
void Cloud::load(std::vector<Real>& values) {
  values.resize(size() * width());
  items_.read({0, size()}, values.data());
  // Squares of differences must neither overflow nor all underflow.
  const double limit = sizeof(Real) == 4 ? 1e14 : 1e60;
  double largest = 0;
  for (Index place = 0; place < std::ssize(values); ++place) {
    largest = std::max<double>(largest, std::abs(values[place]));
    if (!(std::abs(values[place]) < limit))
      throw InputError(fmt::format("{} has the value {} in place {}, but all must be finite and below {:.0e}",
                                   items_.name_of(place / width()), values[place], place % width(), limit));
  }
  if (largest > 0 && largest < 1 / limit)
    throw InputError(fmt::format("the values of {} are all below {:.0e}\nRescale them.",
                                 items_.array().name(), 1 / limit));
}

Index Cloud::neighbours_for(std::optional<Index> wanted, Index usual) const {
  const Index k = wanted.value_or(std::clamp<Index>(size() - 1, 2, usual));
  if (k >= size())
    throw InputError(fmt::format("{} has {} points, too few for each to have {} neighbours",
                                 items_.array().name(), size(), k));
  return k;
}

std::vector<Index> Cloud::find_neighbours(Index k) const {
  std::vector<Index> found;
  runtime_.device();
  runtime_.ranks().on_each(
      [&] { found = precision_ == Element::float32 ? search(floats_, k) : search(doubles_, k); });
  return found;
}

template <class Real>
std::vector<Index> Cloud::search(const std::vector<Real>& values, Index k) const {
  Device& device = runtime_.device();
  MatrixKernels<Real>& kernels = device.matrices<Real>();
  const Buffer<Real> copy(device, device.is_host() ? std::span<const Real>() : values);
  const Rows<const Real> points{device.is_host() ? values.data() : copy.view().data, width()};
  const Index rows = std::min(device.is_host() ? Index{256} : 16384, ceil_div(Index{1} << 24, k));
  const Index columns = device.is_host() ? 448 * runtime_.threads() : 4096;
  const Index kept = k + 1;
  const Buffer<Status> all_fine(device, std::vector<Status>(columns));
  const Buffer<Real> tile(device, std::min(rows, size()) * std::min(columns, size()));
  Buffer<Real> distances(device);
  Buffer<std::int64_t> indices(device);
  std::vector<Index> found;
  Progress progress(runtime_, "finding neighbours", "points", share_.size());
  for (Index first = share_.first; first < share_.last; first += rows) {
    const Index count = std::min(rows, share_.last - first);
    distances.resize(count * kept);
    indices.resize(count * kept);
    for (Index column = 0; column < size(); column += columns) {
      const Index across = std::min(columns, size() - column);
      kernels.distributions().sum_pairs({points.from(first), points.from(column), count * across, across},
                                        {width()}, tile.view().data);
      kernels.for_each_cell(count, KeepNearest<Real>{{tile.view().data, across},
                                                     column,
                                                     across,
                                                     size(),
                                                     all_fine.view().data,
                                                     kept,
                                                     distances.view().data,
                                                     indices.view().data});
    }
    const std::vector<std::int64_t> nearest = indices.to_host();
    // Among its own copies, a point need not come first, or at all.
    for (Index i = 0; i < count; ++i) {
      for (Index place = i * kept, taken = 0; taken < k; ++place) {
        if (nearest[place] == first + i) continue;
        found.push_back(nearest[place]);
        ++taken;
      }
    }
    progress.update(first + count - share_.first);
    throw_if_interrupted();
  }
  return found;
}

Vector Cloud::offset(Index from, Index to) const {
  if (precision_ == Element::float64)
    return Vector::Map(&doubles_[to * width()], width()) - Vector::Map(&doubles_[from * width()], width());
  const auto point = [&](Index item) { return Eigen::VectorXf::Map(&floats_[item * width()], width()); };
  return point(to).cast<double>() - point(from).cast<double>();
}

Vector Cloud::squared_distances(Index from, std::span<const Index> others) const {
  Vector squares(others.size());
  for (Index j = 0; j < squares.size(); ++j) squares[j] = offset(from, others[j]).squaredNorm();
  return squares;
}

void Cloud::for_share(const std::string& activity,
                      const std::function<void(Index point, int thread)>& use) const {
  runtime_.ranks().on_each([&] {
    const Index batch = 256 * runtime_.threads();
    Progress progress(runtime_, activity, "points", share_.size());
    for (Index start = share_.first; start < share_.last; start += batch) {
      const Index count = std::min(batch, share_.last - start);
      parallel_for(runtime_.threads(), count, 8, [&](Index first, Index last, int thread) {
        for (Index point = start + first; point < start + last; ++point) use(point, thread);
      });
      progress.update(start + count - share_.first);
      throw_if_interrupted();
    }
  });
}

// Newton's method on log tau, kept inside a bracket.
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

double perplexity_for(std::optional<double> wanted, double usual, Index k) {
  if (wanted.value_or(usual) >= static_cast<double>(k))
    throw InputError(
        fmt::format("{} {} must be below the number of neighbours, {}", key("perplexity"), *wanted, k));
  return wanted.value_or(usual);
}

}  // namespace infogeo::embedding
