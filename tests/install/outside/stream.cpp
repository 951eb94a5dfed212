// A user's CUDA program. It captures infogeo's calls on its own stream in a graph, and replays that on new
// data.

#include <cuda_runtime_api.h>

#include <infogeo/spd.hpp>
#include <iostream>
#include <stdexcept>
#include <vector>

namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class T>
T* allocate(std::size_t count) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)));
  return static_cast<T*>(memory);
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape): that fails the test
  check(cudaSetDevice(0));
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const std::unique_ptr<infogeo::Device> gpu = infogeo::open_gpu(stream);

  const infogeo::View<double, 3> matrices{allocate<double>(8), {2, 2, 2}};
  const infogeo::View<double, 3> roots{allocate<double>(8), {2, 2, 2}};
  auto* bad_items = allocate<std::int64_t>(1);
  const auto send = [&](const std::vector<double>& values) {
    check(cudaMemcpyAsync(matrices.data, values.data(), matrices.bytes(), cudaMemcpyHostToDevice, stream));
  };
  const auto enqueue = [&] {
    check(cudaMemsetAsync(bad_items, 0, sizeof *bad_items, stream));
    infogeo::spd::sqrtm(*gpu, matrices, roots, {.bad_items = bad_items});
  };

  send({1, 0, 0, 1, 1, 0, 0, 1});
  enqueue();  // the first call of a shape may allocate, which a capture does not allow
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  enqueue();
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiateWithFlags(&replay, graph, 0));

  send({4, 0, 0, 9, 1, 2, 2, 1});  // the second is not positive definite
  check(cudaGraphLaunch(replay, stream));
  std::vector<double> found(8);
  std::int64_t bad = 0;
  check(cudaMemcpyAsync(found.data(), roots.data, roots.bytes(), cudaMemcpyDeviceToHost, stream));
  check(cudaMemcpyAsync(&bad, bad_items, sizeof bad, cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
  std::cout << "roots " << found[0] << ' ' << found[3] << ", bad items " << bad << '\n';
}
