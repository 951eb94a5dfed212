#include "kernels/cuda/nccl.hpp"

#include <chrono>
#include <exception>
#include <future>
#include <thread>

#include "kernels/core/error.hpp"
#include "kernels/cuda/check.hpp"
#include "kernels/cuda/streams.cuh"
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
  static constexpr int uint8 = 1;
  static constexpr int uint64 = 5;
  static constexpr int float32 = 7;
  static constexpr int float64 = 8;
  static constexpr int sum = 0;
  static constexpr int in_progress = 7;

  std::string describe(int status, const char* action) const {
    return std::string("NCCL failed to ") + action + ": " + error_string(status) +
           "\nNCCL_DEBUG=WARN shows why; " + key("collective", "staged") + " goes without NCCL.";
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
  using Send = int(const void*, std::size_t, int, int, Communicator, cudaStream_t);
  using Receive = int(void*, std::size_t, int, int, Communicator, cudaStream_t);
  Send* send = library.function<Send>("ncclSend");
  Receive* receive = library.function<Receive>("ncclRecv");
  int (*start_group)() = library.function<int()>("ncclGroupStart");
  int (*end_group)() = library.function<int()>("ncclGroupEnd");
};

/// A communicator while it connects. NCCL then waits for every rank, even one that has failed, so a thread
/// does that, and the rank can leave the thread behind. Whichever of the two lets go last clears up.
struct Connection {
  static constexpr std::size_t trial_size = 32771;  // several of NCCL's chunks, and a ragged end

  Connection() { check(cudaGetDevice(&ordinal), "find its device"); }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  /// Even an abort may wait for the others. It also ends a trial sum that would never finish.
  ~Connection() {
    if (handle != nullptr) std::thread(nccl.abandon, handle).detach();
  }

  /// NCCL makes its links at their first use, so this also queues a sum, on a stream of its own.
  void open(const NcclMember& member) {
    check(cudaSetDevice(ordinal), "open the GPU");
    check(cudaStreamCreateWithFlags(&trial_stream, cudaStreamNonBlocking), "create a stream");
    check(cudaMalloc(&trial_values, 8 * trial_size), "allocate memory");
    check(cudaMemsetAsync(trial_values, 0, 8 * trial_size, trial_stream), "clear memory");
    Nccl::Id shared{};
    member.id.copy(shared.bytes, sizeof shared.bytes);
    Nccl::Communicator joined = nullptr;
    nccl.check(nccl.join(&joined, member.ranks, shared, member.rank), "start");
    handle = joined;
    nccl.check(nccl.all_reduce(trial_values, trial_values, trial_size, Nccl::uint64, Nccl::sum, handle,
                               trial_stream),
               "queue an all-reduce");
  }

  /// Waits for the trial sum. The communicator is then the caller's to end.
  void finish() {
    check(cudaStreamSynchronize(trial_stream), "finish NCCL's first sum");
    cudaFree(trial_values);
    cudaStreamDestroy(trial_stream);
    handle = nullptr;
  }

  Nccl nccl;
  int ordinal = 0;
  Nccl::Communicator handle = nullptr;
  cudaStream_t trial_stream = nullptr;
  void* trial_values = nullptr;
};

class Communicator final : public NcclGroup {
 public:
  Communicator(std::shared_ptr<Connection> connection, NcclMember member, cudaStream_t stream)
      : connection_(std::move(connection)),
        member_(std::move(member)),
        handle_(connection_->handle),
        stream_(stream) {}
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  /// An orderly exit waits for the other ranks, which a rank that fails alone must not do.
  ~Communicator() override {
    if (connection_) return;
    const bool failing = std::uncaught_exceptions() > 0;
    if (!failing) cudaStreamSynchronize(stream_);
    watchdog_ = {};
    (failing ? nccl_.abandon : nccl_.leave)(handle_);
  }

  void finish_joining() override {
    watchdog_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
    connection_->finish();
    connection_.reset();
  }

  void sum(View<std::int64_t> values) override { all_reduce(values.data, values.size(), Nccl::uint64); }
  void sum(View<float> values) override { all_reduce(values.data, values.size(), Nccl::float32); }
  void sum(View<double> values) override { all_reduce(values.data, values.size(), Nccl::float64); }

  // One group is one kernel, which is urgent so that it gets its multiprocessors before the work beside it
  // has taken them all.
  void trade(std::span<const Transfer> transfers, const std::function<void()>& meanwhile) override {
    const auto queue = [this](int status) { nccl_.check(status, "queue a transfer"); };
    forked_.record(stream_);
    forked_.hold_back(side_);
    queue(nccl_.start_group());
    for (const auto& [sent, to, received, from] : transfers) {
      if (sent.size() > 0) queue(nccl_.send(sent.data, sent.bytes(), Nccl::uint8, to, handle_, side_));
      if (received.size() > 0)
        queue(nccl_.receive(received.data, received.bytes(), Nccl::uint8, from, handle_, side_));
    }
    queue(nccl_.end_group());
    arrived_.record(side_);
    meanwhile();
    arrived_.hold_back(stream_);
  }

 private:
  void all_reduce(void* values, Index count, int type) const {
    nccl_.check(nccl_.all_reduce(values, values, count, type, Nccl::sum, handle_, stream_),
                "queue an all-reduce");
  }

  void watch(const std::stop_token& stop) const {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
      int status = 0;
      nccl_.async_error(handle_, &status);
      if (status != 0 && status != Nccl::in_progress)
        member_.end_process(nccl_.describe(status, "finish an all-reduce or a transfer"));
    }
  }

  Nccl nccl_;
  std::shared_ptr<Connection> connection_;  // until every rank has joined
  NcclMember member_;
  Nccl::Communicator handle_;
  cudaStream_t stream_;
  Stream side_{Stream::Priority::urgent};
  Event forked_;
  Event arrived_;
  std::jthread watchdog_;
};

}  // namespace

std::string new_nccl_id() {
  const Nccl nccl;
  Nccl::Id id{};
  nccl.check(nccl.new_id(&id), "start");
  return {id.bytes, sizeof id.bytes};
}

std::unique_ptr<NcclGroup> join_nccl(const NcclMember& member, const std::function<bool()>& give_up,
                                     cudaStream_t stream) {
  auto connection = std::make_shared<Connection>();
  std::packaged_task<void()> opening([connection, member] { connection->open(member); });
  std::future<void> opened = opening.get_future();
  std::thread(std::move(opening)).detach();
  while (opened.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
    if (give_up()) return nullptr;
  }
  opened.get();
  return std::make_unique<Communicator>(std::move(connection), member, stream);
}

}  // namespace infogeo::cuda
