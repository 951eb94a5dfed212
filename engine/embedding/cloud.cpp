#include "engine/embedding/cloud.hpp"

#include "engine/io/errors.hpp"
#include "engine/neighbours/exact_search.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/runtime/signals.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/distributions.hpp"

namespace infogeo::embedding {

Cloud::Cloud(const Source& array, const ArraySettings& settings, Runtime& runtime)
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
      throw input_error("{} has the value {} in place {}, but all must be finite and below {:.0e}",
                        items_.name_of(place / width()), values[place], place % width(), limit);
  }
  if (largest > 0 && largest < 1 / limit)
    throw input_error("the values of {} are all below {:.0e}\nRescale them.", items_.array().name(),
                      1 / limit);
}

Index Cloud::neighbours_for(std::optional<Index> wanted, Index usual) const {
  const Index k = wanted.value_or(std::clamp<Index>(size() - 1, 2, usual));
  if (k >= size())
    throw input_error("{} has {} points, too few for each to have {} neighbours", items_.array().name(),
                      size(), k);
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
  DistributionKernels<Real>& kernels = device.matrices<Real>().distributions();
  const Buffer<Real> copy(device, device.is_host() ? std::span<const Real>() : values);
  const Rows<const Real> points{device.is_host() ? values.data() : copy.view().data, width()};
  const Index rows = std::min(device.is_host() ? Index{256} : 16384, ceil_div(Index{1} << 24, k));
  const Index columns = device.is_host() ? 448 * runtime_.threads() : 4096;
  const Index kept = k + 1;
  ExactSearch<Real> exact(device);
  exact.reserve_tile(std::min(rows, size()) * std::min(columns, size()));
  std::vector<Index> found;
  Progress progress(runtime_, "finding neighbours", "points", share_.size());
  for (Index first = share_.first; first < share_.last; first += rows) {
    const Index count = std::min(rows, share_.last - first);
    const auto fill = [&](Range others, Real* tile) {
      kernels.sum_pairs({points.from(first), points.from(others.first), count * others.size(), others.size()},
                        {width()}, tile);
    };
    const std::vector<std::int64_t> nearest =
        exact.nearest(count, kept, {{0, size()}, columns, fill}).indices;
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

}  // namespace infogeo::embedding
