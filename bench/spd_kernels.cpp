// The speed of the SPD kernels, with the data on the device.

#include <benchmark/benchmark.h>

#include <functional>

#include "bench/kernels.hpp"
#include "bench/spd_cases.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/matrices.hpp"

namespace infogeo {
namespace {

template <class Real>
struct SpdCase {
  SpdCase(Device& on, int n)
      : device(on),
        kernels(on.matrices<Real>()),
        matrices(on, spd_bench_input<Real>(n, !on.is_host())),
        statuses(on, matrices.view().size() / (n * n)),
        input{{matrices.view().data, n * n},
              statuses.view().size(),
              n,
              epsilon_of<Real>,
              statuses.view().data} {}

  void time(benchmark::State& state, Index items, const std::function<void()>& call) const {
    call();
    if (std::ranges::count(statuses.to_host(), Status::fine) != input.count)
      return state.SkipWithError("an item was refused");
    while (state.KeepRunning()) {
      call();
      device.synchronize();
    }
    state.SetItemsProcessed(state.iterations() * items);
    state.SetLabel(device.name());
  }

  Device& device;
  MatrixKernels<Real>& kernels;
  Buffer<Real> matrices;
  Buffer<Status> statuses;
  SymmetricInput<Real> input;
};

/// The input of exp is the logarithm of the others'. A graded input takes Jacobi's method.
template <class Real, SpectralFunction::Kind kind, bool graded = false>
void time_function(benchmark::State& state, Device* device) {
  const auto n = static_cast<int>(state.range(0));
  const SpdCase<Real> problem(*device, n);
  const View<Real> in = problem.matrices.view();
  const Buffer<Real> result(*device, in.size());
  const Spectrum<Real> out{{result.view().data, n * n}};
  if (kind == SpectralFunction::exp) {
    problem.kernels.decompose(problem.input, {SpectralFunction::log}, out);
    device->copy(in.data, out.matrix.data, in.bytes());
  }
  if (graded) {
    std::vector<Real> values = problem.matrices.to_host();
    for (Index k = 0; k < in.size(); ++k)
      values[k] *= std::pow(1e-4, static_cast<double>(k / n % n + k % n) / n);
    device->write(in.data, values.data(), in.bytes());
  }
  problem.time(state, problem.input.count, [&] { problem.kernels.decompose(problem.input, {kind}, out); });
  state.SetBytesProcessed(state.iterations() * 2 * in.bytes());
}

/// Some matrices against the rest of 1,000 (of 2,048 on a GPU), factoring included.
template <class Real, bool affine>
void time_pairwise(benchmark::State& state, Device* device) {
  const auto n = static_cast<int>(state.range(0));
  const Index count = device->is_host() ? 1000 : 2048;
  const Index rows = (n > 8 ? 4 : 32) * Index{device->is_host() ? 1 : 32};
  const Buffer<Real> matrices(*device, planted_matrices<Real>(n, count));
  const Buffer<Status> statuses(*device, count);
  const Buffer<Real> factored(*device, count * Factored::parts * n * n);
  const Rows<Real> records{factored.view().data, Factored::parts * n * n};
  const Pairs<Real> pairs{records, records.from(rows), rows * (count - rows), count - rows};
  const Buffer<Real> distances(*device, pairs.count);
  MatrixKernels<Real>& kernels = device->matrices<Real>();
  while (state.KeepRunning()) {
    const SymmetricInput<Real> input{
        {matrices.view().data, n * n}, count, n, epsilon_of<Real>, statuses.view().data};
    if (affine) {
      kernels.factor(input, records);
      kernels.relate(pairs, n, {}, distances.view().data);
    } else {
      kernels.decompose(input, {SpectralFunction::log}, {{}, records, records.field(n * n)});
      kernels.for_each_cell(count, ScaleVectors<Real>{records, n, records.field(n * n), 0.5, true});
      kernels.align(pairs, n, {}, distances.view().data);
    }
    device->synchronize();
  }
  if (!std::ranges::all_of(distances.to_host(), [](Real distance) { return distance > 0; }))
    state.SkipWithError("a distance is wrong");
  state.SetItemsProcessed(state.iterations() * pairs.count);
  state.SetLabel(device->name());
}

}  // namespace

void register_spd_kernels(Device& device) {
  const auto add = [&](const std::string& name, void (*time_case)(benchmark::State&, Device*),
                       const std::vector<Index>& sizes) {
    benchmark::RegisterBenchmark((device.kind() + "/spd_" + name).c_str(), time_case, &device)
        ->ArgName("n")
        ->ArgsProduct({sizes})
        ->UseRealTime()
        ->Unit(benchmark::kMillisecond);
  };
  add("log_f64", time_function<double, SpectralFunction::log>, spd_bench_sizes);
  add("exp_f64", time_function<double, SpectralFunction::exp>, spd_bench_sizes);
  add("log_f32", time_function<float, SpectralFunction::log>, {3, 8, 16, 32});
  add("log_graded_f64", time_function<double, SpectralFunction::log, true>, {3, 8, 32});
  add("pairwise_affine_f64", time_pairwise<double, true>, {5, 22});
  add("pairwise_wasserstein_f64", time_pairwise<double, false>, {5, 22});
}

}  // namespace infogeo
