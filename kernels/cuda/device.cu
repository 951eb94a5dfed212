#include "kernels/cuda/device.cuh"

#include "kernels/core/buffer.hpp"
#include "kernels/cuda/nccl.hpp"
#include "kernels/cuda/policies.cuh"
#include "kernels/cuda/streams.cuh"
#include "kernels/cuda/topics.cuh"

namespace infogeo::cuda {
namespace {

/// The kernel families that exist once for each precision.
template <class Real>
struct Families {
  Families(Device& device, cudaStream_t stream)
      : library(make_library_kernels<Real>(device, stream)),
        dense(make_dense_kernels<Real>(device, stream, *library)),
        matrices(make_matrix_kernels<Real>(device, stream, *library)),
        networks(make_network_kernels<Real>(device, stream)) {}

  std::unique_ptr<LibraryKernels<Real>> library;  // shared, since its scratch is large
  std::unique_ptr<DenseKernels<Real>> dense;
  std::unique_ptr<MatrixKernels<Real>> matrices;
  std::unique_ptr<NetworkKernels<Real>> networks;
};

class CudaDevice final : public Gpu {
 public:
  CudaDevice(GpuCard card, std::optional<cudaStream_t> callers)
      : card_(std::move(card)),
        compute_(callers ? *callers : static_cast<cudaStream_t>(own_stream_.emplace())) {}
  CudaDevice(const CudaDevice&) = delete;
  CudaDevice& operator=(const CudaDevice&) = delete;
  ~CudaDevice() override {  // their buffers call back into this object
    topics_.reset();
    policies_.reset();
    floats_.reset();
    doubles_.reset();
  }

  std::string kind() const override { return "cuda"; }
  std::string name() const override {
    return "cuda:" + std::to_string(card_.ordinal) + " (" + card_.model + ")";
  }
  bool is_host() const override { return false; }
  const GpuCard& card() const override { return card_; }

  Index launches() const override { return launched_kernels; }

  Index free_bytes() const override {
    std::size_t unused = 0;
    std::size_t all = 0;
    check(cudaMemGetInfo(&unused, &all), "measure its free memory");
    return static_cast<Index>(unused);
  }

  void* allocate(std::size_t bytes) override {
    void* memory = nullptr;
    const cudaError_t status = cudaMalloc(&memory, bytes);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      throw Error("out of memory on " + name() + ": cannot allocate " + std::to_string(bytes >> 20U) +
                  " MiB");
    }
    check(status, "allocate memory");
    return memory;
  }
  void release(void* memory) noexcept override {
    if (memory != nullptr) cudaFree(memory);
  }
  void* workspace(std::size_t bytes) override { return workspace_.take(static_cast<Index>(bytes)); }

  /// Memory that cannot be pinned still works, more slowly.
  void pin(void* host, std::size_t bytes) override {
    if (cudaHostRegister(host, bytes, cudaHostRegisterDefault) != cudaSuccess) cudaGetLastError();
  }
  void unpin(void* host) noexcept override {
    if (cudaHostUnregister(host) != cudaSuccess) cudaGetLastError();
  }

  void write(void* to, const void* from, std::size_t bytes) override {
    transfer(to, from, bytes, cudaMemcpyHostToDevice);
    synchronize();
  }
  void read(void* to, const void* from, std::size_t bytes) override {
    transfer(to, from, bytes, cudaMemcpyDeviceToHost);
    synchronize();
  }
  void copy(void* to, const void* from, std::size_t bytes) override {
    transfer(to, from, bytes, cudaMemcpyDeviceToDevice);
  }
  void synchronize() override { check(cudaStreamSynchronize(compute_), "finish its queued work"); }
  void* stream() override { return compute_; }

  std::unique_ptr<UploadChannel> open_upload_channel() override {
    return make_upload_channel(*this, compute_, input_);
  }
  std::unique_ptr<GpuShard> open_shard(const ShardShape& shape) override {
    return make_shard(*this, shape, compute_, input_);
  }
  std::unique_ptr<TestFunction> open_test_function(const TestRecipe& recipe) override {
    return make_test_function(*this, recipe, compute_);
  }

  std::string new_nccl_id() override { return cuda::new_nccl_id(); }
  std::unique_ptr<NcclGroup> join_nccl(const NcclMember& member,
                                       const std::function<bool()>& give_up) override {
    return cuda::join_nccl(member, give_up, compute_);
  }

  EvolutionKernels& evolution() override { return *evolution_; }
  Timeline& timeline() override { return *timeline_; }
  CeilingKernels& ceilings() override { return *ceilings_; }
  TopicKernels& topics() override { return *topics_; }
  PolicyKernels& policies() override { return *policies_; }

 private:
  DenseKernels<float>& dense_of(float /*precision*/) override { return *floats_->dense; }
  DenseKernels<double>& dense_of(double /*precision*/) override { return *doubles_->dense; }
  MatrixKernels<float>& matrices_of(float /*precision*/) override { return *floats_->matrices; }
  MatrixKernels<double>& matrices_of(double /*precision*/) override { return *doubles_->matrices; }
  NetworkKernels<float>& networks_of(float /*precision*/) override { return *floats_->networks; }
  NetworkKernels<double>& networks_of(double /*precision*/) override { return *doubles_->networks; }

  void transfer(void* to, const void* from, std::size_t bytes, cudaMemcpyKind direction) {
    if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, direction, compute_), "copy memory");
  }

  GpuCard card_;
  std::optional<Stream> own_stream_;
  cudaStream_t compute_;
  infogeo::Workspace workspace_{*this};
  Stream input_{Stream::Priority::urgent};
  std::unique_ptr<EvolutionKernels> evolution_ = make_evolution_kernels(*this, compute_);
  std::unique_ptr<Timeline> timeline_ = make_timeline(compute_);
  std::unique_ptr<CeilingKernels> ceilings_ = make_ceiling_kernels(compute_);
  std::unique_ptr<TopicKernels> topics_ = make_topic_kernels(*this, compute_);
  std::unique_ptr<PolicyKernels> policies_ = make_policy_kernels(*this, compute_);
  std::unique_ptr<Families<float>> floats_ = std::make_unique<Families<float>>(*this, compute_);
  std::unique_ptr<Families<double>> doubles_ = std::make_unique<Families<double>>(*this, compute_);
};

}  // namespace

std::unique_ptr<Gpu> make_device(const GpuCard& card, std::optional<cudaStream_t> callers) {
  return std::make_unique<CudaDevice>(card, callers);
}

}  // namespace infogeo::cuda
