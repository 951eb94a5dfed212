#include <nvtx3/nvToolsExt.h>

#include <deque>

#include "kernels/cuda/device.cuh"
#include "kernels/cuda/streams.cuh"

namespace infogeo::cuda {
namespace {

class EventTimeline final : public Timeline {
 public:
  explicit EventTimeline(cudaStream_t stream) : stream_(stream) {}

  void label(const char* name) override {
    if (labelled_) nvtxRangePop();
    labelled_ = name != nullptr;
    if (labelled_) nvtxRangePushA(name);
  }

  void stamp() override {
    if (stamped_ == events_.size()) events_.emplace_back(cudaEventDefault);
    events_[stamped_++].record(stream_);
  }

  std::vector<double> take_intervals() override {
    std::vector<double> seconds;
    if (stamped_ > 0) events_[stamped_ - 1].wait();
    for (std::size_t i = 1; i < stamped_; ++i) seconds.push_back(events_[i].seconds_since(events_[i - 1]));
    stamped_ = 0;
    return seconds;
  }

 private:
  cudaStream_t stream_;
  std::deque<Event> events_;
  std::size_t stamped_ = 0;
  bool labelled_ = false;
};

}  // namespace

std::unique_ptr<Timeline> make_timeline(cudaStream_t stream) {
  return std::make_unique<EventTimeline>(stream);
}

}  // namespace infogeo::cuda
