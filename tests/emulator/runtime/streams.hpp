#pragma once

// Queues of work, and the order that CUDA promises between them.

#include <cuda_runtime_api.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>

namespace infogeo::emulator {

class Stream;

/// The work that a stream had been given at some moment.
struct Mark {
  /// Runs that work, and whatever it waits for.
  void reach() const;

  std::shared_ptr<Stream> stream;
  std::uint64_t position = 0;
};

class Stream : public std::enable_shared_from_this<Stream> {
 public:
  /// The default stream and the blocking streams of its device wait for each other.
  enum class Kind { default_stream, blocking, non_blocking };

  Stream(int device, Kind kind) : device_(device), kind_(kind) {}

  int device() const { return device_; }
  void submit(std::function<void()> work);
  Mark mark();
  void synchronise();

 private:
  friend struct Mark;
  friend void synchronise_device(int device);

  void follow_implicit_order();
  void run_until(std::uint64_t position);
  std::uint64_t end() const { return started_ + pending_.size(); }

  int device_;
  Kind kind_;
  std::deque<std::function<void()>> pending_;
  std::uint64_t started_ = 0;
  std::uint64_t last_submission_ = 0;  // on a clock common to all streams
};

cudaStream_t create_stream(Stream::Kind kind);
void destroy_stream(cudaStream_t handle);

/// Null is the current device's default stream. Refuses a handle that is not live.
Stream& find_stream(cudaStream_t handle);

void synchronise_device(int device);
void synchronise_all_devices();

}  // namespace infogeo::emulator
