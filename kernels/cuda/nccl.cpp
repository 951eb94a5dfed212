#include "kernels/cuda/nccl.hpp"

#include <chrono>
#include <exception>
#include <thread>

#include "kernels/core/error.hpp"
#include "kernels/cuda/toolkit.hpp"

namespace infogeo::cuda {
namespace {

/// The part of NCCL 2's binary interface that we call. Declared here, so that a build on a host without NCCL
/// still uses it on the nodes that have it. The emulator's stand-in is compiled against the real header.
struct Nccl {
  struct Id {
    char bytes[128];
  };
  using Communicator = void*;
  static constexpr int uint64 = 5;
  static constexpr int float32 = 7;
  static constexpr int float64 = 8;
  static constexpr int sum = 0;
  static constexpr int in_progress = 7;

  std::string describe(int status, const char* action) const {
    return std::string("NCCL failed to ") + action + ": " + error_string(status) +
           "\nNCCL_DEBUG=WARN shows why; --collective staged goes without NCCL.";
  }
  void check(int status, const char* action) const {
    if (status != 0) throw Error(describe(status, action));
  }

  ToolkitLibrary library{CudaLibrary::nccl};
  const char* (*error_string)(int) = library.function<const char*(int)>("ncclGetErrorString");
  int (*new_id)(Id*) = library.function<int(Id*)>("ncclGetUniqueId");
  int (*join)(Communicator*, int, Id,
              int) = library.function<int(Communicator*, int, Id, int)>("ncclCommInitRank");
  int (*leave)(Communicator) = library.function<int(Communicator)>("ncclCommDestroy");
  int (*abandon)(Communicator) = library.function<int(Communicator)>("ncclCommAbort");
  int (*async_error)(Communicator, int*) = library.function<int(Communicator, int*)>("ncclCommGetAsyncError");
  using AllReduce = int(const void*, void*, std::size_t, int, int, Communicator, cudaStream_t);
  AllReduce* all_reduce = library.function<AllReduce>("ncclAllReduce");
};

class Communicator final : public NcclGroup {
 public:
  Communicator(const NcclMember& member, cudaStream_t stream) : stream_(stream) {
    Nccl::Id shared{};
    member.id.copy(shared.bytes, sizeof shared.bytes);
    nccl_.check(nccl_.join(&handle_, member.ranks, shared, member.rank), "start");
    watchdog_ = std::jthread([this, member](const std::stop_token& stop) { watch(member, stop); });
  }
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  /// An orderly exit waits for the other ranks, which a rank that fails alone must not do.
  ~Communicator() override {
    const bool failing = std::uncaught_exceptions() > 0;
    if (!failing) cudaStreamSynchronize(stream_);
    watchdog_ = {};
    (failing ? nccl_.abandon : nccl_.leave)(handle_);
  }

  void sum(View<std::int64_t> values) override { all_reduce(values.data, values.size(), Nccl::uint64); }
  void sum(View<float> values) override { all_reduce(values.data, values.size(), Nccl::float32); }
  void sum(View<double> values) override { all_reduce(values.data, values.size(), Nccl::float64); }

 private:
  void all_reduce(void* values, Index count, int type) const {
    nccl_.check(nccl_.all_reduce(values, values, count, type, Nccl::sum, handle_, stream_),
                "queue an all-reduce");
  }

  void watch(const NcclMember& member, const std::stop_token& stop) const {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
      int status = 0;
      nccl_.async_error(handle_, &status);
      if (status != 0 && status != Nccl::in_progress)
        member.end_process(nccl_.describe(status, "finish an all-reduce"));
    }
  }

  Nccl nccl_;
  Nccl::Communicator handle_ = nullptr;
  cudaStream_t stream_;
  std::jthread watchdog_;
};

}  // namespace

std::string new_nccl_id() {
  const Nccl nccl;
  Nccl::Id id{};
  nccl.check(nccl.new_id(&id), "start");
  return {id.bytes, sizeof id.bytes};
}

std::unique_ptr<NcclGroup> join_nccl(const NcclMember& member, cudaStream_t stream) {
  return std::make_unique<Communicator>(member, stream);
}

}  // namespace infogeo::cuda
