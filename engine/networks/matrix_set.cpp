#include "engine/networks/matrix_set.hpp"

#include <algorithm>
#include <numeric>

namespace infogeo::networks {
namespace {

/// The costliest first, each to the rank with least so far.
std::vector<Index> share_of(const std::vector<std::array<Index, 2>>& shapes, const Ranks& ranks) {
  std::vector<Index> order(shapes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index k) { return shapes[k][0]; });
  std::vector<double> loads(ranks.size());
  std::vector<Index> mine;
  for (const Index k : order) {
    const auto lightest = std::ranges::min_element(loads);
    *lightest += std::pow(shapes[k][0], 3);
    if (lightest - loads.begin() == ranks.rank()) mine.push_back(k);
  }
  return mine;
}

}  // namespace

template <class Real>
MatrixSet<Real>::MatrixSet(Shapes shapes, Runtime& runtime)
    : runtime_(runtime),
      kernels_(runtime.device().networks<Real>()),
      shapes_(std::move(shapes)),
      starts_{0},
      memory_(runtime.device()),
      scratch_(runtime.device()),
      statuses_(runtime.device(), count()) {
  for (const auto& [rows, columns] : shapes_) starts_.push_back(starts_.back() + rows * columns);
  memory_.resize_exactly(starts_.back());
  clear();
}

template <class Real>
void MatrixSet<Real>::clear() const {
  for (Index k = 0; k < count(); ++k) kernels_.for_each_cell(cells::Fill<Real>{{(*this)[k]}});
}

template <class Real>
auto MatrixSet<Real>::squares(const std::vector<Index>& orders) -> Shapes {
  Shapes shapes;
  for (const Index order : orders) shapes.push_back({order, order});
  return shapes;
}

template <class Real>
std::vector<Real> MatrixSet<Real>::to_host(Index k) const {
  std::vector<Real> values((*this)[k].size());
  runtime_.device().read(values.data(), (*this)[k].data, values.size() * sizeof(Real));
  return values;
}

template <class Real>
void MatrixSet<Real>::sum_triangles() const {
  sum_over_ranks();
  for (Index k = 0; k < count(); ++k) kernels_.for_each_cell(cells::Mirror<Real>{{(*this)[k]}});
}

template <class Real>
std::optional<Index> MatrixSet<Real>::invert(const MatrixSet& symmetric, std::span<const Damping> dampings) {
  return share_out(symmetric, [&](Index k, int* status) {
    const Block<Real> inverse = (*this)[k];
    const Block<Real> lower{scratch_.resize_exactly(inverse.size()).data, inverse.rows, inverse.rows};
    kernels_.for_each_row(rows::Damp<Real>{{lower},
                                           symmetric[k],
                                           static_cast<Real>(dampings[k].relative),
                                           static_cast<Real>(dampings[k].absolute)});
    kernels_.dense().potrf(lower, status);
    kernels_.for_each_cell(cells::Fill<Real>{{inverse}, 0, 1});
    kernels_.dense().trsm(inverse, lower.transposed());
    kernels_.dense().trsm(inverse, lower);
    kernels_.for_each_cell(cells::Mirror<Real>{{inverse}});
  });
}

template <class Real>
std::optional<Index> MatrixSet<Real>::share_out(const MatrixSet& costs,
                                                const std::function<void(Index, int*)>& work) {
  const Ranks& ranks = runtime_.ranks();
  const std::vector<Index> mine = share_of(costs.shapes_, ranks);
  for (Index k = 0; k < count(); ++k) {
    if (std::ranges::count(mine, k) == 0) kernels_.for_each_cell(cells::Fill<Real>{{(*this)[k]}});
  }
  for (const Index k : mine) work(k, &statuses_.view()[k]);
  sum_over_ranks();

  const std::vector<int> statuses = statuses_.to_host();
  std::vector<std::int64_t> failed(count());
  for (const Index k : mine) failed[k] = statuses[k] != 0 ? 1 : 0;
  ranks.sum(failed);
  const auto first = std::ranges::find(failed, 1);
  return first == failed.end() ? std::nullopt : std::optional<Index>(first - failed.begin());
}

template class MatrixSet<float>;
template class MatrixSet<double>;

}  // namespace infogeo::networks
