#include "kernels/cpu/networks.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "kernels/cpu/subnormals.hpp"

namespace infogeo::cpu {
namespace {

template <class Real>
class CpuNetworkKernels final : public NetworkKernels<Real> {
 public:
  CpuNetworkKernels(Device& device, int threads) : NetworkKernels<Real>(device), threads_(threads) {}

  void dot(View<const Real> a, const Real* b, double* out) override {
    constexpr Index length = 4096;  // longer sums go on in doubles
    partial_sums_.resize(ceil_div(a.size(), length));
    parallel_for_flushed(threads_, std::ssize(partial_sums_), 16, [&](Range pieces) {
      for (Index k = pieces.first; k < pieces.last; ++k)
        partial_sums_[k] =
            short_dot(a.data + k * length, b + k * length, std::min(length, a.size() - k * length));
    });
    *out = std::accumulate(partial_sums_.begin(), partial_sums_.end(), 0.0);
  }

  void for_each_cell(const NetworkCells<Real>& operation) override {
    if (const auto* mirror = std::get_if<cells::Mirror<Real>>(&operation)) return in_bands(*mirror);
    const Index size = std::visit([](const auto& one) { return one.out.size(); }, operation);
    parallel_for_flushed(threads_, size, 1 << 15, [&](Range places) { compute_cells(operation, places); });
  }

  void for_each_row(const NetworkRows<Real>& operation) override {
    const auto run = [&](const auto& one) {
      parallel_for_flushed(threads_, one.out.rows, ceil_div(1 << 12, one.out.columns), [&](Range rows) {
        for (Index i = rows.first; i < rows.last; ++i) one(i, OneLane());
      });
    };
    std::visit(run, operation);
  }

 private:
  /// A few rows together, so that each cache line that is read down a column is used whole.
  void in_bands(const cells::Mirror<Real>& mirror) const {
    parallel_for_flushed(threads_, mirror.out.rows, 64, [&](Range rows) {
      for (Index first = rows.first; first < rows.last; first += 8) {
        for (Index j = first; j < mirror.out.columns; ++j) {
          for (Index i = first; i < std::min(first + 8, rows.last); ++i) mirror(i, j);
        }
      }
    });
  }

  int threads_;
  std::vector<double> partial_sums_;
};

}  // namespace

template <class Real>
std::unique_ptr<NetworkKernels<Real>> make_network_kernels(Device& device, int threads) {
  return std::make_unique<CpuNetworkKernels<Real>>(device, threads);
}

template std::unique_ptr<NetworkKernels<float>> make_network_kernels(Device&, int);
template std::unique_ptr<NetworkKernels<double>> make_network_kernels(Device&, int);

}  // namespace infogeo::cpu
