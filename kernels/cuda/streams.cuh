#pragma once

#include "kernels/cuda/check.hpp"

namespace infogeo::cuda {

/// Marks a point in a stream's work. One that was never recorded counts as reached.
class Event {
 public:
  Event() : Event(cudaEventDisableTiming) {}
  explicit Event(unsigned flags) { check(cudaEventCreateWithFlags(&event_, flags), "create an event"); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { cudaEventDestroy(event_); }

  void record(cudaStream_t stream) { check(cudaEventRecord(event_, stream), "record an event"); }
  void hold_back(cudaStream_t stream) { check(cudaStreamWaitEvent(stream, event_, 0), "order two streams"); }
  void wait() { check(cudaEventSynchronize(event_), "finish its queued work"); }

  /// Both must have timing on, and have been reached.
  double seconds_since(const Event& earlier) const {
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, earlier.event_, event_), "read its clock");
    return milliseconds * 1e-3;
  }

 private:
  cudaEvent_t event_ = nullptr;
};

class Stream {
 public:
  /// An urgent stream's blocks go ahead of other streams' blocks that have not started.
  enum class Priority { normal, urgent };

  Stream() : Stream(Priority::normal) {}
  explicit Stream(Priority priority) {
    int normal = 0;
    int urgent = 0;
    check(cudaDeviceGetStreamPriorityRange(&normal, &urgent), "create a stream");
    check(cudaStreamCreateWithPriority(&stream_, cudaStreamNonBlocking,
                                       priority == Priority::urgent ? urgent : normal),
          "create a stream");
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { cudaStreamDestroy(stream_); }

  operator cudaStream_t() const { return stream_; }
  void wait() const { check(cudaStreamSynchronize(stream_), "finish its queued work"); }

 private:
  cudaStream_t stream_ = nullptr;
};

/// Runs independent launches side by side, so that one's last blocks do not leave the GPU idle.
class SideStreams {
 public:
  SideStreams(cudaStream_t main, int count) : main_(main), count_(count) {}

  /// The streams that `next` gives wait for what the main stream holds now.
  void fork() {
    forked_.record(main_);
    taken_ = 0;
  }
  cudaStream_t next() {
    const Stream& stream = streams_[taken_ % count_];
    if (taken_++ < count_) forked_.hold_back(stream);
    return stream;
  }
  /// The main stream waits for them.
  void join() {
    for (int i = 0; i < count_ && i < taken_; ++i) {
      finished_[i].record(streams_[i]);
      finished_[i].hold_back(main_);
    }
  }

 private:
  static constexpr int most = 4;

  cudaStream_t main_;
  int count_;
  Stream streams_[most];
  Event forked_;
  Event finished_[most];
  int taken_ = 0;
};

}  // namespace infogeo::cuda
