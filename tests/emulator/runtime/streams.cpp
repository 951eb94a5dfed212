#include "tests/emulator/runtime/streams.hpp"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "tests/emulator/control.hpp"
#include "tests/emulator/device/memory.hpp"
#include "tests/emulator/runtime/call.hpp"
#include "tests/emulator/runtime/capture.hpp"

namespace infogeo::emulator {
namespace {

// A real queue is finite too: the host blocks when it is full.
constexpr std::size_t queue_depth = 1024;

struct Registry {
  std::vector<std::shared_ptr<Stream>> streams;  // a destroyed one stays until its work is done
  std::map<cudaStream_t, Stream*> by_handle;
  std::map<int, Stream*> default_by_device;
  std::uint64_t clock = 0;

  Stream* add(int device, Stream::Kind kind) {
    return streams.emplace_back(std::make_shared<Stream>(device, kind)).get();
  }
};

Registry& registry() {
  static Registry& instance = *new Registry;  // static destructors may still use streams
  return instance;
}

cudaStream_t handle_of(Stream* stream) { return reinterpret_cast<cudaStream_t>(stream); }

}  // namespace

void Mark::reach() const {
  if (stream) stream->run_until(position);
}

void Stream::submit(std::function<void()> work) {
  if (is_captured(*this)) {
    Capture& capture = *current_capture();
    std::set<std::size_t> after = std::exchange(capture.last_nodes[this], {capture.nodes.size()});
    capture.nodes.push_back({std::move(work), std::move(after)});
    return;
  }
  follow_implicit_order();
  pending_.push_back(std::move(work));
  last_submission_ = ++registry().clock;
  if (settings().streams == Streams::eager) {
    run_until(end());
  } else if (pending_.size() > queue_depth) {
    run_until(end() - queue_depth / 2);
  }
}

void Stream::synchronise() {
  require_no_capture();
  mark().reach();
}

Mark Stream::mark() {
  follow_implicit_order();
  return {shared_from_this(), end()};
}

void Stream::follow_implicit_order() {
  if (kind_ == Kind::non_blocking) return;
  const Kind awaited = kind_ == Kind::blocking ? Kind::default_stream : Kind::blocking;
  for (const auto& other : registry().streams) {
    if (other->device_ == device_ && other->kind_ == awaited && !other->pending_.empty()) {
      pending_.emplace_back([earlier = Mark{other, other->end()}] { earlier.reach(); });
    }
  }
}

void Stream::run_until(std::uint64_t position) {
  if (started_ >= position) return;
  const DeviceAccess access;
  while (started_ < position) {
    const std::function<void()> work = std::move(pending_.front());
    pending_.pop_front();
    ++started_;
    work();
  }
}

cudaStream_t create_stream(Stream::Kind kind) {
  Stream* stream = registry().add(current_device(), kind);
  registry().by_handle[handle_of(stream)] = stream;
  return handle_of(stream);
}

void destroy_stream(cudaStream_t handle) {
  require(registry().by_handle.erase(handle) == 1, cudaErrorInvalidResourceHandle, "no such stream");
}

Stream& find_stream(cudaStream_t handle) {
  if (handle == nullptr) {
    const int device = current_device();
    Stream*& stream = registry().default_by_device[device];
    if (stream == nullptr) stream = registry().add(device, Stream::Kind::default_stream);
    return *stream;
  }
  const auto found = registry().by_handle.find(handle);
  require(found != registry().by_handle.end(), cudaErrorInvalidResourceHandle, "no such stream");
  return *found->second;
}

void synchronise_device(int device) {
  require_no_capture();
  // The stream used last goes first, so that a consumer which forgot to wait overtakes its producer.
  auto& streams = registry().streams;
  std::ranges::sort(streams, std::greater(), [](const auto& stream) { return stream->last_submission_; });
  for (const auto& stream : streams) {
    if (stream->device_ == device) stream->run_until(stream->end());
  }
  std::erase_if(streams, [](const auto& stream) {
    return stream->pending_.empty() && stream->kind_ != Stream::Kind::default_stream &&
           !registry().by_handle.contains(handle_of(stream.get()));
  });
}

void synchronise_all_devices() {
  for (int device = 0; device < settings().devices; ++device) synchronise_device(device);
}

}  // namespace infogeo::emulator
