// The speed of the built-in objectives, with the points on the device.

#include <benchmark/benchmark.h>

#include "bench/kernels.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/test_functions.hpp"
#include "kernels/test_functions/bbob_random.hpp"

namespace infogeo {
namespace {

void time_test_function(benchmark::State& state, Device* device, const char* name) {
  const Index d = state.range(0);
  const Index count = state.range(1);
  const TestProblem problem = open_test_problem(name, d, *device);
  const Buffer<double> points(*device, bbob::random_optimum(count * d, 1));
  const Buffer<double> values(*device, count);
  const auto evaluate = [&] {
    problem.function->evaluate({points.view().data, {count, d}}, values.view().data);
    device->synchronize();
  };
  evaluate();
  while (state.KeepRunning()) evaluate();
  state.SetItemsProcessed(state.iterations() * count);
  state.SetBytesProcessed(state.iterations() * points.view().bytes());
  state.SetLabel(device->name());
}

}  // namespace

void register_test_function_kernels(Device& device) {
  const auto add = [&](const char* name, Index d, Index count) {
    benchmark::RegisterBenchmark((device.kind() + "/function_" + name).c_str(), time_test_function, &device,
                                 name)
        ->ArgNames({"d", "points"})
        ->Args({d, count})
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
  };
  for (const char* name : {"sphere", "rotated-ellipsoid", "bbob:15:1", "bbob:16:1", "bbob:21:1", "bbob:23:1"})
    add(name, 10, 10);
  for (const char* name : {"sphere", "rotated-ellipsoid", "rastrigin"}) add(name, 100, 65'536);
  add("rosenbrock", 1'000'000, 8);
}

}  // namespace infogeo
