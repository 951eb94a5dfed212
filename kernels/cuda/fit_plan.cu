// The plan of an E-step. One kernel puts the documents into queues: a thread a document, 12 bytes each, and
// an atomic for each block and queue. Every queue's kernel is then launched, since the host does not know
// which are empty. So the launches are the same from batch to batch, and are replayed as a graph.

#include "kernels/cuda/fit_plan.cuh"

namespace infogeo::cuda {
namespace {

constexpr int plan_threads = 256;

struct QueueCapacities {
  int entries[register_queues];
};

__device__ int queue_of(int entries, const QueueCapacities& capacities) {
#pragma unroll
  for (int queue = 0; queue < register_queues; ++queue) {
    if (max(entries, 1) <= capacities.entries[queue]) return queue;
  }
  if (entries < 128) return register_queues;
  const int octave = 31 - __clz(entries);
  return min(register_queues + 1 + 2 * (octave - 7) + ((entries >> (octave - 1)) & 1), all_queues - 1);
}

__global__ void __launch_bounds__(plan_threads)
    queue_documents(const FitRun run, const QueueCapacities capacities) {
  __shared__ int places[all_queues];  // how many this block has, and then where they start
  const auto thread = static_cast<int>(threadIdx.x);
  if (thread < all_queues) places[thread] = 0;
  __syncthreads();
  const int d = static_cast<int>(blockIdx.x) * plan_threads + thread;
  const bool is_document = d < run.task.documents.size();
  const int queue = is_document ? queue_of(run.task.entries_of(d), capacities) : 0;
  const int place = is_document ? atomicAdd(places + queue, 1) : 0;
  __syncthreads();
  if (thread < all_queues && places[thread] > 0)
    places[thread] = atomicAdd(run.queues.counters->sizes + thread, places[thread]);
  __syncthreads();
  if (is_document) run.queues.members[queue][places[queue] + place] = d;
}

/// The kernels need no size that depends on the batch's words, and a graph can be replayed only without them.
FitTask without_sizes(FitTask task) {
  const auto forget = [](auto&... arrays) { ((arrays.extents[0] = 0), ...); };
  forget(task.documents.words, task.documents.counts, task.weights.rows, task.weights.log_scales,
         task.counts.rows, task.counts.postings.entries);
  task.documents.host_offsets = nullptr;
  return task;
}

}  // namespace

FitPlanner::FitPlanner(Device& device, const Tuning& tuning, cudaStream_t stream)
    : tuning_(tuning),
      stream_(stream),
      side_streams_(stream, tuning[knobs::fit_streams]),
      counters_(device),
      members_(device),
      states_(device),
      handovers_(device),
      tile_scratch_(device) {}

FitPlanner::Plan FitPlanner::plan(const FitTask& task, int multiprocessors) {
  const Index documents = task.documents.size();
  const bool uses_registers = entries_in_registers(task.fit.alpha.size(), 1) > 0;
  return {{without_sizes(task),
           {counters_.resize_exactly(1).data, members_.resize(all_queues, documents)},
           states_.resize(task.documents.words.size()).data,
           handovers_.resize(uses_registers ? documents : 0).data},
          plan_tiles(task, multiprocessors, tuning_, tile_scratch_),
          multiprocessors};
}

void FitPlanner::enqueue(const Plan& plan) {
  const auto& [run, tiles, multiprocessors] = plan;
  const Index documents = run.task.documents.size();
  QueueCapacities capacities{};
  for (int queue = 0; queue < register_queues; ++queue)
    capacities.entries[queue] =
        static_cast<int>(entries_in_registers(run.task.fit.alpha.size(), warps_of_queue(queue)));
  check(cudaMemsetAsync(run.queues.counters, 0, sizeof(QueueCounters), stream_), "clear a buffer");
  launch("queue the documents", queue_documents,
         {static_cast<unsigned>(ceil_div(documents, plan_threads)), plan_threads, 0, stream_}, run,
         capacities);
  if (capacities.entries[0] == 0) return fit_in_tiles(run, tiles, multiprocessors, tuning_, stream_);

  side_streams_.fork();
  fit_in_tiles(run, tiles, multiprocessors, tuning_, side_streams_.next());
  for (int queue = register_queues - 1; queue >= 0; --queue) {
    if (capacities.entries[queue] > 0)
      fit_in_registers(run, queue, multiprocessors, tuning_, side_streams_.next());
  }
  side_streams_.join();
  fit_narrow(run, stream_);
}

}  // namespace infogeo::cuda
