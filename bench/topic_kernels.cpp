// The speed of each topic kernel.

#include <benchmark/benchmark.h>

#include "bench/kernels.hpp"
#include "bench/topic_step.hpp"

namespace infogeo {
namespace {

constexpr Index usual_terms = 7700;

/// The arguments are K, the documents and their length. A kernel that moves no fixed number of bytes for each
/// word and topic is measured in documents.
void time_kernel(benchmark::State& state, Device* device, void (Step::*kernel)(), Index bytes_per_cell) {
  const HostBatch batch(state.range(0), usual_terms, state.range(1), state.range(2));
  Step step(*device, batch);
  device->synchronize();
  while (state.KeepRunning()) {
    (step.*kernel)();
    device->synchronize();
  }
  if (bytes_per_cell > 0) {
    state.SetBytesProcessed(state.iterations() * usual_terms * state.range(0) * bytes_per_cell);
  } else {
    state.SetItemsProcessed(state.iterations() * state.range(1));
  }
  state.SetLabel(device->name());
}

}  // namespace

void register_topic_kernels(Device& device) {
  const auto add = [&](const std::string& name, void (Step::*kernel)(), Index bytes_per_cell) {
    return benchmark::RegisterBenchmark((device.kind() + "/" + name).c_str(), time_kernel, &device, kernel,
                                        bytes_per_cell)
        ->ArgNames({"topics", "documents", "length"})
        ->UseRealTime()
        ->Unit(benchmark::kMillisecond);
  };
  const Index batch = device.is_host() ? 2048 : 16384;
  add("expected_counts", &Step::expected_counts, 0)
      ->Args({100, batch, 127})
      ->Args({100, batch, 12})
      ->Args({100, batch / 16, 5000})
      ->Args({256, batch, 127})
      ->Args({1024, batch / 4, 127});
  add("expected_counts_20_iterations", &Step::expected_counts_20_iterations, 0)->Args({100, batch, 127});
  add("stick_counts", &Step::stick_counts, 0)->Args({300, batch, 127})->Args({300, batch / 16, 5000});
  add("weigh_words", &Step::weigh_words, 8)->Args({100, 256, 127})->Args({1024, 256, 127});
  add("add_counts", &Step::add_counts, 16)->Args({100, 256, 127})->Args({1024, 256, 127});
}

}  // namespace infogeo
