// The module's one exported function, and what it tells before a GPU is opened.

#include "kernels/cuda/device.cuh"
#include "kernels/cuda/toolkit.hpp"

namespace infogeo::cuda {
namespace {

std::string version_text(int code) {
  return std::to_string(code / 1000) + "." + std::to_string(code % 1000 / 10);
}

/// As nvidia-smi -L writes it.
std::string uuid_text(const cudaUUID_t& uuid) {
  std::string text = "GPU";
  for (int i = 0; i < 16; ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    const auto byte = static_cast<unsigned char>(uuid.bytes[i]);
    for (const int digit : {byte / 16, byte % 16}) text += "0123456789abcdef"[digit];
  }
  return text;
}

void require_recent(const GpuCard& card) {
  if (card.capability < 80)
    throw Error("the " + card.model + " is too old: compute capability 8.0 or higher is needed");
}

class Module final : public CudaModule {
 public:
  std::string runtime_version() const override { return version_text(CUDART_VERSION); }

  std::string driver_version() const override {
    int code = 0;
    cudaDriverGetVersion(&code);
    return code == 0 ? "" : version_text(code);
  }

  FoundLibrary find(CudaLibrary library) const override { return ToolkitLibrary(library).describe(); }

  std::vector<GpuCard> visible_gpus() const override {
    std::vector<GpuCard> cards;
    for (int ordinal = 0, count = count_gpus(); ordinal < count; ++ordinal) {
      cudaDeviceProp properties{};
      check(cudaGetDeviceProperties(&properties, ordinal), "describe the GPU");
      cards.push_back({ordinal, properties.name, uuid_text(properties.uuid),
                       static_cast<Index>(properties.totalGlobalMem),
                       10 * properties.major + properties.minor});
    }
    return cards;
  }

  std::unique_ptr<Gpu> open(const GpuCard& card) const override {
    require_recent(card);
    check(cudaSetDevice(card.ordinal), "open the GPU");
    return make_device(card, std::nullopt);
  }

  std::unique_ptr<Gpu> adopt(void* stream) const override {
    const std::vector<GpuCard> cards = visible_gpus();
    int ordinal = 0;
    check(cudaGetDevice(&ordinal), "find its device");
    require_recent(cards[ordinal]);
    return make_device(cards[ordinal], static_cast<cudaStream_t>(stream));
  }

  void make_current(int ordinal) const override { check(cudaSetDevice(ordinal), "change this thread's GPU"); }

  void wait_for_all_streams() const override { check(cudaDeviceSynchronize(), "wait for the caller's work"); }

 private:
  int count_gpus() const {
    int count = 0;  // not written when the call fails
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaErrorInsufficientDriver) {
      if (driver_version().empty()) throw Error("there is no NVIDIA driver");
      throw Error("the NVIDIA driver runs CUDA " + driver_version() + " at most, and this build needs " +
                  runtime_version());
    }
    if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0)) throw Error("none is visible");
    check(status, "count the GPUs");
    return count;
  }
};

}  // namespace
}  // namespace infogeo::cuda

extern "C" __attribute__((visibility("default"))) const infogeo::CudaModule* infogeo_cuda_module() {
  static const infogeo::cuda::Module module;
  return &module;
}
