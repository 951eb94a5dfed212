// The calls that capture and replay graphs.

#include <algorithm>
#include <utility>

#include "tests/emulator/control.hpp"
#include "tests/emulator/runtime/call.hpp"
#include "tests/emulator/runtime/capture.hpp"
#include "tests/emulator/runtime/streams.hpp"

namespace infogeo::emulator {
namespace {

struct Graph {
  int device;
  std::vector<GraphNode> nodes;
};

/// A queued replay keeps its graph alive.
template <class Handle>
std::map<Handle, std::shared_ptr<const Graph>>& live_graphs() {
  static auto& live = *new std::map<Handle, std::shared_ptr<const Graph>>;
  return live;
}

template <class Handle>
Handle add_graph(Graph graph) {
  const auto kept = std::make_shared<Graph>(std::move(graph));
  auto* const handle = reinterpret_cast<Handle>(kept.get());
  live_graphs<Handle>()[handle] = kept;
  return handle;
}

template <class Handle>
std::shared_ptr<const Graph> find_graph(Handle handle) {
  const auto found = live_graphs<Handle>().find(handle);
  require(found != live_graphs<Handle>().end(), cudaErrorInvalidValue, "no such graph");
  return found->second;
}

template <class Handle>
void destroy_graph(Handle handle) {
  require(live_graphs<Handle>().erase(handle) == 1, cudaErrorInvalidValue, "no such graph");
}

bool leads_to_origin(const Capture& capture) {
  std::set<std::size_t> reached = capture.last_nodes.at(capture.origin);
  for (std::size_t node = capture.nodes.size(); node-- > 0;) {
    if (!reached.contains(node)) return false;
    reached.insert(capture.nodes[node].after.begin(), capture.nodes[node].after.end());
  }
  return true;
}

/// The newest node that may run goes first, so that a consumer which forgot to wait overtakes its producer.
void replay(const Graph& graph) {
  std::vector<bool> is_done(graph.nodes.size());
  const auto is_ready = [&](std::size_t node) {
    return !is_done[node] &&
           std::ranges::all_of(graph.nodes[node].after, [&](std::size_t other) { return is_done[other]; });
  };
  for (std::size_t left = graph.nodes.size(); left > 0; --left) {
    std::size_t node = graph.nodes.size() - 1;
    while (!is_ready(node)) --node;
    graph.nodes[node].work();
    is_done[node] = true;
  }
}

}  // namespace

std::shared_ptr<Capture>& current_capture() {
  // Aligned for the reason given at `shared_memory_anchor` in the shim.
  alignas(64) static thread_local std::shared_ptr<Capture> capture;
  return capture;
}

bool is_captured(const Stream& stream) {
  return current_capture() && current_capture()->last_nodes.contains(&stream);
}

void require_no_capture() {
  require(!current_capture(), cudaErrorStreamCaptureUnsupported, "this thread is capturing a graph");
}

}  // namespace infogeo::emulator

using namespace infogeo::emulator;

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return runtime_call(__func__, [&] {
    require_no_capture();
    require(stream != nullptr, cudaErrorStreamCaptureUnsupported, "the default stream cannot be captured");
    require(mode == cudaStreamCaptureModeThreadLocal, cudaErrorNotSupported,
            "the emulator does not know this mode");
    Stream* origin = &find_stream(stream);
    current_capture() = std::make_shared<Capture>(Capture{origin, {}, {{origin, {}}}});
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return runtime_call(__func__, [&] {
    require_output(graph);
    *graph = nullptr;
    require(current_capture() && current_capture()->origin == &find_stream(stream),
            cudaErrorStreamCaptureUnmatched, "this thread began no capture on the stream");
    const std::shared_ptr<Capture> capture = std::exchange(current_capture(), nullptr);
    require(leads_to_origin(*capture), cudaErrorStreamCaptureUnjoined, "a stream was forked and not joined");
    *graph = add_graph<cudaGraph_t>({capture->origin->device(), std::move(capture->nodes)});
  });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long flags) {
  return runtime_call(__func__, [&] {
    require_output(executable);
    require(flags == 0, cudaErrorInvalidValue, "unknown flags");
    *executable = add_graph<cudaGraphExec_t>(*find_graph(graph));
    ++counters().graphs_built;
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    require_no_capture();
    const std::shared_ptr<const Graph> graph = find_graph(executable);
    Stream& queue = find_stream(stream);
    require(queue.device() == graph->device, cudaErrorInvalidValue, "the stream belongs to another device");
    queue.submit([graph] { replay(*graph); });
    ++counters().graph_launches;
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return runtime_call(__func__, [&] { destroy_graph(graph); });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return runtime_call(__func__, [&] { destroy_graph(executable); });
}
