// What the typed calls promise of a caller's stream, counted by the emulator.

#include <cuda_runtime_api.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "infogeo/infogeo.hpp"
#include "kernels/core/buffer.hpp"
#include "tests/emulator/control.hpp"
#include "tests/support/spd_batches.hpp"

namespace infogeo::test {
namespace {

class CallersStream : public testing::Test {
 protected:
  /// Logarithms and distances of three pairs, of which the second is cross-graded and the third is bad.
  struct Work {
    Work(Device& on, Index order)
        : device(on),
          n(order),
          a(on, input(1, -0.3)),
          b(on, input(2, 0.3)),
          results(on, 3 * n * n + 3),
          bad(on, std::vector<std::int64_t>(1)) {}

    std::vector<double> input(unsigned seed, double grading) const {
      std::vector<double> values = spd_batch<double>(3, n, seed);
      std::ranges::copy(spd_batch<double>(1, n, seed, 12 * grading / static_cast<double>(n)), &values[n * n]);
      values.back() = -1;
      return values;
    }
    void enqueue() const {
      const View<const double, 3> first{a.view().data, {3, n, n}};
      const spd::Findings findings{.bad_items = bad.view().data};
      spd::logm<double>(device, first, {results.view().data, {3, n, n}}, findings);
      spd::distance(device, first, {b.view().data, {3, n, n}}, results.view().slice(3 * n * n, 3), findings);
    }

    Device& device;
    Index n;
    Buffer<double> a;
    Buffer<double> b;
    Buffer<double> results;
    Buffer<std::int64_t> bad;
  };

  CallersStream() {
    setenv("INFOGEO_CUDA_MODULE", INFOGEO_TEST_MODULES "/libinfogeo_cuda_emulated.so", 1);
    cudaSetDevice(0);
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    gpu = open_gpu(stream);
  }

  static void expect_the_cpus(const Work& work) {
    const std::unique_ptr<Device> cpu = open_cpu();
    const Work on_cpu(*cpu, work.n);
    on_cpu.enqueue();
    const std::vector<double> found = work.results.to_host();
    for (Index i = 0; const double expected : on_cpu.results.to_host()) {
      const double value = found[i++];
      ASSERT_TRUE(std::isnan(expected) ? std::isnan(value) : std::abs(value - expected) < 1e-9) << i - 1;
    }
  }

  cudaStream_t stream = nullptr;
  std::unique_ptr<Device> gpu;
};

TEST_F(CallersStream, AWarmCallAllocatesNothingAndNeverWaits) {
  EXPECT_EQ(gpu->stream(), stream);
  for (const Index n : {3, 9, 33}) {
    SCOPED_TRACE(n);
    const Work work(*gpu, n);
    work.enqueue();
    emulator::reset_counters();
    work.enqueue();
    const emulator::Counters spent = emulator::counters();
    EXPECT_EQ(spent.device_allocations + spent.pinned_allocations, 0);
    EXPECT_EQ(spent.synchronisations + spent.event_waits, 0);
    EXPECT_EQ(spent.bytes_to_device + spent.bytes_from_device, 0);
    EXPECT_EQ(work.bad.to_host()[0], 4);
    expect_the_cpus(work);
  }
}

TEST_F(CallersStream, AMeanIsTheCpus) {
  const auto mean_on = [](Device& device) {
    const Buffer<double> a(device, spd_batch<double>(5, 4, 1));
    const Buffer<double> out(device, 16);
    spd::mean<double>(device, {a.view().data, {5, 4, 4}}, out.matrix(4));
    return out.to_host();
  };
  EXPECT_THAT(mean_on(*gpu), testing::Pointwise(testing::DoubleNear(1e-10), mean_on(*open_cpu())));
}

TEST_F(CallersStream, AWarmFisherAssemblyAllocatesNothingAndNeverWaits) {
  const Buffer<float> values(*gpu, std::vector<float>{1, 2, 3, 4, 5, 6});
  const std::array inputs{View<const float, 2>{values.view().data, {2, 2}}};
  const std::array deltas{View<const float, 2>{values.view().data + 4, {2, 1}}};
  using enum fisher::Form;
  for (const auto& [form, expected] : std::vector<std::pair<fisher::Form, std::vector<float>>>{
           {kronecker, {5, 7, 7, 10, 30.5}}, {blocks, {174.5, 241, 241, 338}}, {diagonal, {174.5, 338}}}) {
    fisher::Assembly<float> assembly(*gpu, form, std::array{fisher::Layer{1, 2}});
    const Buffer<float> results(*gpu, std::ssize(expected));
    std::vector<View<float, 2>> out;
    for (float* next = results.view().data; const auto [rows, columns] : assembly.shapes())
      out.push_back({std::exchange(next, next + rows * columns), {rows, columns}});
    for (int round = 0; round < 2; ++round) {
      emulator::reset_counters();
      assembly.add(inputs, deltas);
      assembly.finish(out);
    }
    const emulator::Counters spent = emulator::counters();
    EXPECT_EQ(
        spent.device_allocations + spent.pinned_allocations + spent.synchronisations + spent.event_waits, 0);
    EXPECT_EQ(spent.bytes_to_device + spent.bytes_from_device, 0);
    EXPECT_EQ(results.to_host(), expected);
  }
}

TEST_F(CallersStream, AWarmStepOfTopicsIsOneGraphThatNobodyWaitsFor) {
  const auto train = [](Device& device) {
    topics::Lda lda(device, {.terms = 4, .total_documents = 2, .topics = 2});
    while (lda.steps() < 10) {
      emulator::reset_counters();
      lda.update({std::array<Index, 3>{0, 2, 3}, std::array{0, 1, 3}, std::array{50, 20, 70}});
    }
    return lda;
  };
  const topics::Lda lda = train(*gpu);
  const emulator::Counters spent = emulator::counters();
  EXPECT_EQ(
      spent.device_allocations + spent.pinned_allocations + spent.synchronisations + spent.bytes_from_device,
      0);
  EXPECT_EQ(spent.graph_launches, 1);
  const std::unique_ptr<Device> cpu = open_cpu();
  EXPECT_THAT(lda.lambda(0, 4), testing::Pointwise(testing::FloatNear(0.05F), train(*cpu).lambda(0, 4)));
}

TEST_F(CallersStream, ASearchKeepsItsCandidatesAndValuesOnTheGpu) {
  constexpr Index population = 300;
  Optimiser optimiser(*gpu, {.start = {0}, .method = SearchMethod::xnes, .population = population});
  for (int generation = 0; generation < 3; ++generation) {
    emulator::reset_counters();
    optimiser.tell_on_device(optimiser.ask_on_device().flat());  // f(x) = x
  }
  const emulator::Counters spent = emulator::counters();
  EXPECT_EQ(spent.device_allocations + spent.pinned_allocations + spent.bytes_to_device, 0);
  EXPECT_LT(spent.bytes_from_device, 100);
  EXPECT_LT(optimiser.mean()[0], -1);
}

TEST_F(CallersStream, AGraphOutlastsTheGrowthOfTheWorkspace) {
  const Work work(*gpu, 3);
  work.enqueue();
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), cudaSuccess);
  work.enqueue();
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  ASSERT_EQ(cudaGraphInstantiateWithFlags(&replay, graph, 0), cudaSuccess);
  Work(*gpu, 12).enqueue();
  ASSERT_EQ(cudaMemsetAsync(work.results.view().data, 0, work.results.view().bytes(), stream), cudaSuccess);
  ASSERT_EQ(cudaGraphLaunch(replay, stream), cudaSuccess);
  EXPECT_EQ(work.bad.to_host()[0], 4);
  expect_the_cpus(work);
  cudaGraphExecDestroy(replay);
  cudaGraphDestroy(graph);
}

}  // namespace
}  // namespace infogeo::test
