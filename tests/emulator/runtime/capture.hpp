#pragma once

// Stream capture: work is noted in a graph instead of being queued. A thread has one capture at a time.

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <vector>

namespace infogeo::emulator {

class Stream;

struct GraphNode {
  std::function<void()> work;
  std::set<std::size_t> after;  // earlier nodes
};

struct Capture {
  Stream* origin = nullptr;
  std::vector<GraphNode> nodes;
  std::map<const Stream*, std::set<std::size_t>> last_nodes;  // what each captured stream's next node follows
};

/// This thread's, or null.
std::shared_ptr<Capture>& current_capture();
bool is_captured(const Stream& stream);

/// For a call that waits or allocates, which a graph could not repeat.
void require_no_capture();

}  // namespace infogeo::emulator
