#include "engine/bench/benchmark.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/ceilings.hpp"
#include "kernels/core/buffer.hpp"

namespace infogeo {
namespace {

double seconds_of(Device& device, const std::function<void()>& work) {
  device.synchronize();
  const Stopwatch working;
  work();
  device.synchronize();
  return working.seconds();
}

/// Noise only slows, so the best try is the truest. The first also warms up.
double best_seconds(Runtime& runtime, const std::function<void()>& work) {
  double best = HUGE_VAL;
  for (int attempt = 0; attempt < 6; ++attempt) {
    runtime.ranks().barrier();
    best = std::min(best, seconds_of(runtime.device(), work));
  }
  return best;
}

template <class Real>
double measure_flops(Runtime& runtime) {
  Device& device = runtime.device();
  const Index size = CeilingKernels::granule * (device.is_host() ? 16 * runtime.threads() : 2048);
  const Buffer<Real> values(device, std::vector<Real>(size));
  int rounds = 64;
  const auto work = [&] { device.ceilings().multiply_add(values.view(), Real{0.5}, Real{1}, rounds); };
  work();  // a GPU loads a kernel at its first launch
  while (seconds_of(device, work) < 0.015) rounds *= 2;
  return 2.0 * static_cast<double>(size) * rounds / best_seconds(runtime, work);
}

double measure_memory(Runtime& runtime) {
  Device& device = runtime.device();
  // Far more than the caches hold.
  const Index bytes = device.is_host()
                          ? std::max((Index{1} << 29) / runtime.ranks().local_size(), Index{1} << 25)
                          : std::min(Index{1} << 31, runtime.free_gpu_bytes() / 4);
  const Buffer<float> values(device, round_up(bytes / 4, CeilingKernels::granule));
  // A factor of 0 makes what the memory held irrelevant, and lets the threads be the first to touch it.
  return 2.0 * static_cast<double>(values.view().bytes()) /
         best_seconds(runtime, [&] { device.ceilings().multiply_add(values.view(), 0.0F, 1.0F, 1); });
}

double measure_upload(Runtime& runtime) {
  Device& device = runtime.device();
  if (device.is_host()) return 0;
  std::vector<std::byte> on_host(std::size_t{1} << 26U);
  const Buffer<std::byte> on_device(device, std::ssize(on_host));
  device.pin(on_host.data(), on_host.size());
  // In turns, since some of a node's GPUs share a PCIe switch and others do not.
  double seconds = 0;
  const Index turns = std::ranges::max(runtime.ranks().from_each(runtime.ranks().local_size()));
  for (Index turn = 0; turn < turns; ++turn) {
    const bool mine = turn == runtime.ranks().local_rank();
    const double best = best_seconds(runtime, [&] {
      if (mine) device.write(on_device.view().data, on_host.data(), on_host.size());
    });
    if (mine) seconds = best;
  }
  device.unpin(on_host.data());
  return static_cast<double>(on_host.size()) / seconds;
}

}  // namespace

Ceilings measure_ceilings(Runtime& runtime) {
  return {measure_flops<float>(runtime), measure_flops<double>(runtime), measure_memory(runtime),
          measure_upload(runtime)};
}

LinkSpeed measure_link(Runtime& runtime) {
  const std::unique_ptr<FixedPointSum> sum = runtime.collective().open_sum();
  const auto seconds_for = [&](Index size) {
    const std::vector<std::int64_t> zeros(size);
    const View<std::int64_t> terms = sum->terms(size);
    runtime.device().write(terms.data, zeros.data(), terms.bytes());
    constexpr int in_a_row = 10;
    return best_seconds(runtime,
                        [&] {
                          for (int i = 0; i < in_a_row; ++i) {
                            sum->terms(size);
                            sum->total();
                          }
                        }) /
           in_a_row;
  };
  constexpr Index large = Index{1} << 20;
  return {seconds_for(1), 8 * large / seconds_for(large)};
}

}  // namespace infogeo
