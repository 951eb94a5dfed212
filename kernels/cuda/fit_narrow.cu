// The end of the E-step for the short documents at small K: a warp a document, once at most 32 topics are
// live. It gathers their weights from the L2 cache, up to 32 bytes for each, into 16 KiB of shared memory. An
// iteration then costs 4 flops for each word and live topic, and nothing for a dropped one. Shared memory
// sets the occupancy: 12 warps on an H100's multiprocessor.

#include "kernels/cuda/column_sweep.cuh"

namespace infogeo::cuda {
namespace {

__global__ void __launch_bounds__(warp_lanes) fit_narrow_kernel(const FitRun run) {
  __shared__ float4 cells[narrow_quads];
  __shared__ float4 ratios[most_entries_in_registers / 4];
  __shared__ LiveTopic topics[warp_lanes];
  if (static_cast<int>(blockIdx.x) >= run.queues.counters->handed_over) return;
  const Handover& handover = run.handovers[blockIdx.x];
  auto fit = LiveFit<1>::of(run.task, handover.document, run.states, topics);
  FitProgress& progress = fit.progress;
  progress.live = handover.live;
  progress.iterations = handover.iterations;
  progress.products = handover.iterations * run.task.fit.alpha.size();
  const auto lane = static_cast<int>(threadIdx.x);
  const float gamma = lane < handover.live ? handover.gamma[lane] : 0;
  if (lane < handover.live)
    topics[lane] = {gamma, 0, 0, static_cast<std::uint16_t>(handover.topics[lane]), 0};
  progress.largest_gamma = warp_max(gamma);
  fit.load_entries();

  const Columns<1, 4, false> columns{ratios, cells, column_quads(fit.entries)};
  columns.gather(fit, 0, fit.entries);
  while (!progress.is_done) {
    const int live_before = progress.live;
    fit.update_theta(nullptr);
    columns.sweep(fit, 0, fit.entries, 0, progress.live < live_before);
    fit.update_gamma();
  }
  fit.finish([&](int a, int i) { return columns.column(a)[i / 4]; });
}

}  // namespace

void fit_narrow(const FitRun& run, cudaStream_t stream) {
  launch("finish the short documents", fit_narrow_kernel,
         {static_cast<unsigned>(run.task.documents.size()), warp_lanes, 0, stream}, run);
}

}  // namespace infogeo::cuda
