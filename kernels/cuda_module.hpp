#pragma once

// The CUDA back end as the rest of the program sees it. It is a module, loaded at first use.

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/core/device.hpp"
#include "kernels/core/view.hpp"

namespace infogeo {

class GpuShard;
struct ShardShape;

/// A GPU that this process can see.
struct GpuCard {
  int ordinal = 0;  // differs between processes that see different GPUs; the UUID does not
  std::string model;
  std::string uuid;
  Index bytes = 0;
  int capability = 0;  // 90 is compute capability 9.0

  bool is_emulated() const { return model == "emulated"; }
};

/// A send and a receive in a device's memory. An empty one is left out, as the other side must leave it out.
struct Transfer {
  View<const std::byte> sent;
  int to;
  View<std::byte> received;
  int from;
};

/// One GPU's part in an NCCL communicator.
class NcclGroup {
 public:
  virtual ~NcclGroup() = default;

  /// Waits for a first, trial sum. Call it only if every rank has joined.
  virtual void finish_joining() = 0;

  /// Queues an all-reduce in place, which wraps around on overflow.
  virtual void sum(View<std::int64_t> values) = 0;
  virtual void sum(View<float> values) = 0;
  virtual void sum(View<double> values) = 0;

  /// Queues them as one, to run beside the work that `meanwhile` queues.
  virtual void trade(std::span<const Transfer> transfers, const std::function<void()>& meanwhile) = 0;
};

/// A rank's place in a group. When a link fails, the GPU waits for ever and the host with it, so a thread
/// watches for that and calls `end_process`, which must not return.
struct NcclMember {
  std::string id;
  int rank;
  int ranks;
  std::function<void(const std::string& message)> end_process;
};

class Gpu : public Device {
 public:
  virtual const GpuCard& card() const = 0;
  virtual Index free_bytes() const = 0;
  /// How many of our kernels and graphs this process has launched.
  virtual Index launches() const = 0;

  /// It must not outlive the device.
  virtual std::unique_ptr<GpuShard> open_shard(const ShardShape& shape) = 0;

  /// One rank makes the id, and then all join with it. That waits for the other ranks, but gives null once
  /// `give_up` says so.
  virtual std::string new_nccl_id() = 0;
  virtual std::unique_ptr<NcclGroup> join_nccl(const NcclMember& member,
                                               const std::function<bool()>& give_up) = 0;
};

/// The libraries that are too large to carry, and are looked for when they are needed.
enum class CudaLibrary { cublas, cusolver, nccl };

struct FoundLibrary {
  std::string version;
  std::string path;
};

/// What fails here throws an Error that says why.
class CudaModule {
 public:
  virtual ~CudaModule() = default;

  /// As in "13.0". The driver's is the newest CUDA that it runs, or empty if there is no driver.
  virtual std::string runtime_version() const = 0;
  virtual std::string driver_version() const = 0;
  virtual FoundLibrary find(CudaLibrary library) const = 0;

  /// At least one.
  virtual std::vector<GpuCard> visible_gpus() const = 0;
  virtual std::unique_ptr<Gpu> open(const GpuCard& card) const = 0;

  /// For a program that uses CUDA itself: this thread's GPU, working on that program's stream.
  virtual std::unique_ptr<Gpu> adopt(void* stream) const = 0;
  /// Makes a GPU this thread's.
  virtual void make_current(int ordinal) const = 0;
  /// Waits for all work on this thread's GPU, whoever queued it.
  virtual void wait_for_all_streams() const = 0;
};

/// From $INFOGEO_CUDA_MODULE, or else from a `lib/` in or beside the folder of the program or library.
const CudaModule& cuda_module();

/// For a program of one process.
std::unique_ptr<Gpu> open_first_gpu();

}  // namespace infogeo
