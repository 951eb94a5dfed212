// The calls on streams and events.

#include <chrono>
#include <map>
#include <memory>
#include <optional>

#include "tests/emulator/control.hpp"
#include "tests/emulator/runtime/call.hpp"
#include "tests/emulator/runtime/capture.hpp"
#include "tests/emulator/runtime/streams.hpp"

using namespace infogeo::emulator;

namespace {

using Clock = std::chrono::steady_clock;

struct Event {
  int device = 0;
  bool timed = false;
  std::shared_ptr<std::optional<Clock::time_point>> reached;
  Mark recorded;                           // empty until recorded, and then nothing waits
  std::shared_ptr<const Capture> capture;  // if it was last recorded in one, after these nodes
  std::set<std::size_t> nodes;
};

std::map<cudaEvent_t, std::unique_ptr<Event>>& events() {
  static auto& live = *new std::map<cudaEvent_t, std::unique_ptr<Event>>;
  return live;
}

Event& find_event(cudaEvent_t handle) {
  const auto found = events().find(handle);
  require(found != events().end(), cudaErrorInvalidResourceHandle, "no such event");
  return *found->second;
}

}  // namespace

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return runtime_call(__func__, [&] {
    require_output(stream);
    require_known_flags(flags, cudaStreamNonBlocking);
    *stream =
        create_stream(flags == cudaStreamNonBlocking ? Stream::Kind::non_blocking : Stream::Kind::blocking);
  });
}

// Priorities change when work runs, which streams leave open anyway.
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int /*priority*/) {
  return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return runtime_call(__func__, [&] {
    current_device();
    if (least != nullptr) *least = 0;
    if (greatest != nullptr) *greatest = -5;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return runtime_call(__func__, [&] { destroy_stream(stream); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    find_stream(stream).synchronise();
    ++counters().synchronisations;
  });
}

cudaError_t cudaDeviceSynchronize() {
  return runtime_call(__func__, [] {
    synchronise_device(current_device());
    ++counters().synchronisations;
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return runtime_call(__func__, [&] {
    require_known_flags(flags, 0);
    const Event& found = find_event(event);
    Stream& queue = find_stream(stream);
    if (found.capture) {
      require(found.capture == current_capture(), cudaErrorCapturedEvent, "the event's capture has ended");
      current_capture()->last_nodes[&queue].insert(found.nodes.begin(), found.nodes.end());
      return;
    }
    require(!is_captured(queue), cudaErrorStreamCaptureIsolation, "the event is from outside the capture");
    queue.submit([recorded = found.recorded] { recorded.reach(); });
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return runtime_call(__func__, [&] {
    require_output(event);
    require_known_flags(flags, cudaEventBlockingSync | cudaEventDisableTiming);
    auto created = std::make_unique<Event>(
        Event{.device = current_device(), .timed = (flags & cudaEventDisableTiming) == 0});
    *event = reinterpret_cast<cudaEvent_t>(created.get());
    events()[*event] = std::move(created);
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    Event& found = find_event(event);
    Stream& queue = find_stream(stream);
    require(found.device == queue.device(), cudaErrorInvalidResourceHandle,
            "the event and the stream belong to different devices");
    found.capture = is_captured(queue) ? current_capture() : nullptr;
    if (found.capture) {
      found.nodes = found.capture->last_nodes.at(&queue);
      return;
    }
    if (found.timed) {
      found.reached = std::make_shared<std::optional<Clock::time_point>>();
      queue.submit([reached = found.reached] { *reached = Clock::now(); });
    }
    found.recorded = queue.mark();
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return runtime_call(__func__, [&] {
    require_output(milliseconds);
    const auto time_of = [](cudaEvent_t event) {
      const auto& reached = find_event(event).reached;
      require(reached != nullptr, cudaErrorInvalidResourceHandle,
              "an event has no timing or was never recorded");
      require(reached->has_value(), cudaErrorNotReady, "an event has not been reached");
      return **reached;
    };
    *milliseconds = std::chrono::duration<float, std::milli>(time_of(end) - time_of(start)).count();
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return runtime_call(__func__, [&] {
    require_no_capture();
    require(!find_event(event).capture, cudaErrorCapturedEvent, "the event was last recorded in a capture");
    find_event(event).recorded.reach();
    ++counters().event_waits;
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return runtime_call(__func__, [&] {
    require(events().erase(event) == 1, cudaErrorInvalidResourceHandle, "no such event");
  });
}
