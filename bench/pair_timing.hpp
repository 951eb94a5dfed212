#pragma once

#include <benchmark/benchmark.h>

#include <functional>

#include "bench/kernels.hpp"

namespace infogeo {

inline void time_pairs(benchmark::State& state, Device& device, Index pairs,
                       const std::function<void()>& work) {
  while (state.KeepRunning()) {
    work();
    device.synchronize();
  }
  state.SetItemsProcessed(state.iterations() * pairs);
  state.SetLabel(device.name());
}

template <class Function, class... Arguments>
void register_sizes(Device& device, const char* name, const std::vector<std::int64_t>& sizes,
                    Function function, Arguments... arguments) {
  benchmark::RegisterBenchmark((device.kind() + "/" + name).c_str(), function, &device, arguments...)
      ->ArgsProduct({sizes})
      ->UseRealTime()
      ->Unit(benchmark::kMicrosecond);
}

}  // namespace infogeo
