#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "view.hpp"  // beside it, also where it is installed

namespace infogeo {

struct CeilingKernels;
struct EvolutionKernels;
struct PolicyKernels;
class TestFunction;
struct TestRecipe;
struct TopicKernels;
template <std::floating_point Real>
struct DenseKernels;
template <class Real>
struct MatrixKernels;
template <std::floating_point Real>
struct NetworkKernels;

/// Carries a batch's input to a device while the device still works on earlier batches.
class UploadChannel {
 public:
  virtual ~UploadChannel() = default;

  /// Host memory to fill. Waits only if the host has run several batches ahead.
  virtual void* stage(std::size_t bytes) = 0;

  /// Starts the transfer. Kernels queued between now and the next `stage` may read the returned memory.
  virtual const void* send() = 0;
};

/// Names and times the stretches of a device's queue of work, without waiting for them.
class Timeline {
 public:
  virtual ~Timeline() = default;

  /// Names what is queued from now on, for a profiler (an NVTX range on a GPU). Null ends the last name.
  virtual void label(const char* name) = 0;

  /// Notes the time at which the work queued so far is done.
  virtual void stamp() = 0;
  /// The seconds from each stamp to the next. Waits for the last, and forgets them all.
  virtual std::vector<double> take_intervals() = 0;
};

/// A CPU's cores or one GPU: owns memory, stream and scratch, and hands out the kernel families.
/// Work runs in the order in which it is queued. One thread at a time may use a device.
class Device {
 public:
  virtual ~Device() = default;

  /// "cpu" or "cuda".
  virtual std::string kind() const = 0;
  /// For a person: "cpu (AVX2)", "cuda:0 (NVIDIA H100)".
  virtual std::string name() const = 0;
  /// Whether kernels and host code may use each other's pointers.
  virtual bool is_host() const = 0;

  /// Uninitialised memory, aligned to 64 bytes.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;

  /// Memory for one call's queued work, aligned as above. It is freed only with the device, since a caller's
  /// CUDA graph may refer to it.
  virtual void* workspace(std::size_t bytes) = 0;

  /// Makes transfers to and from this host memory run at the link's full speed.
  virtual void pin(void* host, std::size_t bytes) = 0;
  virtual void unpin(void* host) noexcept = 0;

  /// `write` and `read` wait for the transfer, and so for all queued work. `copy` only queues.
  virtual void write(void* to_device, const void* from_host, std::size_t bytes) = 0;
  virtual void read(void* to_host, const void* from_device, std::size_t bytes) = 0;
  virtual void copy(void* to_device, const void* from_device, std::size_t bytes) = 0;
  virtual void synchronize() = 0;
  /// The cudaStream_t on which work is queued, for a plug-in; null on a CPU.
  virtual void* stream() { return nullptr; }

  // The rest is for the engine.

  virtual std::unique_ptr<UploadChannel> open_upload_channel() = 0;
  /// It must not outlive the device.
  virtual std::unique_ptr<TestFunction> open_test_function(const TestRecipe& recipe) = 0;

  virtual EvolutionKernels& evolution() = 0;
  virtual Timeline& timeline() = 0;
  virtual CeilingKernels& ceilings() = 0;
  virtual TopicKernels& topics() = 0;
  virtual PolicyKernels& policies() = 0;
  template <class Real>
  DenseKernels<Real>& dense() {
    return dense_of(Real{});
  }
  template <class Real>
  MatrixKernels<Real>& matrices() {
    return matrices_of(Real{});
  }
  template <class Real>
  NetworkKernels<Real>& networks() {
    return networks_of(Real{});
  }

 private:
  virtual DenseKernels<float>& dense_of(float precision) = 0;
  virtual DenseKernels<double>& dense_of(double precision) = 0;
  virtual MatrixKernels<float>& matrices_of(float precision) = 0;
  virtual MatrixKernels<double>& matrices_of(double precision) = 0;
  virtual NetworkKernels<float>& networks_of(float precision) = 0;
  virtual NetworkKernels<double>& networks_of(double precision) = 0;
};

/// For a program that calls the library. A call returns when its work is done.
std::unique_ptr<Device> open_cpu(int threads = 1);
/// This thread's current GPU, which must also be current in every call. Work is queued on `stream`, a
/// cudaStream_t that outlives the device; null is the default stream.
std::unique_ptr<Device> open_gpu(void* stream);

}  // namespace infogeo
