// The speed of each kernel, on one CPU thread and on the GPU if there is one.

#include "bench/kernels.hpp"

#include <benchmark/benchmark.h>

#include <cstdio>

#include "kernels/core/error.hpp"
#include "kernels/cpu_device.hpp"
#include "kernels/cuda_module.hpp"

int main(int count, char** arguments) {
  benchmark::Initialize(&count, arguments);
  if (benchmark::ReportUnrecognizedArguments(count, arguments)) return 2;
  std::vector<std::unique_ptr<infogeo::Device>> devices;
  devices.push_back(infogeo::cpu::open_device(1));
  try {
    std::unique_ptr<infogeo::Gpu> gpu = infogeo::open_first_gpu();
    if (gpu->card().is_emulated()) throw infogeo::Error("the emulator is never timed");
    devices.push_back(std::move(gpu));
  } catch (const infogeo::Error& error) {
    std::fprintf(stderr, "No GPU benchmarks: %s\n", error.what());
  }
  for (const auto& device : devices) {
    infogeo::register_topic_kernels(*device);
    infogeo::register_spd_kernels(*device);
    infogeo::register_distribution_kernels(*device);
    infogeo::register_shape_kernels(*device);
    infogeo::register_test_function_kernels(*device);
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
