#include "kernels/cuda/device.cuh"
#include "kernels/cuda/ring.cuh"

namespace infogeo::cuda {
namespace {

class RingChannel final : public UploadChannel {
 public:
  RingChannel(Device& device, cudaStream_t compute, cudaStream_t input)
      : compute_(compute), input_(input), ring_(device, compute) {}

  void* stage(std::size_t bytes) override {
    MirroredBytes& slot = ring_.advance();
    slot.resize(bytes);
    return slot.on_host<void>();
  }

  const void* send() override {
    ring_.current().upload(input_);
    arrived_.record(input_);
    arrived_.hold_back(compute_);
    return ring_.current().on_device<void>();
  }

 private:
  cudaStream_t compute_;
  cudaStream_t input_;
  Ring<MirroredBytes> ring_;
  Event arrived_;
};

}  // namespace

std::unique_ptr<UploadChannel> make_upload_channel(Device& device, cudaStream_t compute, cudaStream_t input) {
  return std::make_unique<RingChannel>(device, compute, input);
}

}  // namespace infogeo::cuda
