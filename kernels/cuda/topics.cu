// The passes over the topics' rows. They are bound by memory: a warp takes a row, with lanes across topics,
// at or near full occupancy.

#include <algorithm>
#include <variant>

#include "kernels/core/buffer.hpp"
#include "kernels/cuda/count_cells.cuh"
#include "kernels/cuda/fit_plan.cuh"
#include "kernels/cuda/postings.cuh"
#include "kernels/cuda/reduce.cuh"
#include "kernels/cuda/scoring.cuh"
#include "kernels/cuda/topic_tables.cuh"
#include "kernels/cuda/topics.cuh"
#include "kernels/cuda/word_weights.cuh"

namespace infogeo::cuda {
namespace {

using Numbers = Varying<RowNumbers>;

// A step's calls, without its numbers.
struct ClearCall {
  View<std::int64_t, 2> rows;
  std::int64_t* log_likelihood;
  std::uint32_t* shares_used;  // may be null

  bool operator==(const ClearCall&) const = default;
};
struct DirichletCall {
  View<const float, 2> gamma;
  View<const float> alpha;
  View<std::int64_t> sums;

  bool operator==(const DirichletCall&) const = default;
};
struct AddCall {
  View<const std::int64_t, 2> counts;
  const std::int32_t* words;
  View<float, 2> mass;
  View<double> totals;
  unsigned long long* topic_sums;

  bool operator==(const AddCall&) const = default;
};
using Call = std::variant<WeighCall, ClearCall, FitPlanner::Plan, DirichletCall, AddCall>;

__global__ void __launch_bounds__(row_threads) clear_counts(const ClearCall call, const Numbers numbers) {
  auto* pairs = reinterpret_cast<float4*>(call.rows.data);
  const Index count = numbers.get().rows * call.rows.extents[1] / 2;
  for (Index i = global_thread(); i < count; i += all_threads()) pairs[i] = {0, 0, 0, 0};
  if (global_thread() > 0) return;
  *call.log_likelihood = 0;
  if (call.shares_used != nullptr) *call.shares_used = 0;
}

/// blockIdx.y picks 32 topics, so a thread sums one topic's counts in a register.
__global__ void __launch_bounds__(row_threads, 6) add_count_rows(const AddCall call, const Numbers varying) {
  const Index k = static_cast<Index>(blockIdx.y) * warp_lanes + threadIdx.x % warp_lanes;
  if (k >= call.totals.size()) return;
  const RowNumbers numbers = varying.get();
  std::int64_t sum = 0;
  for (Index row = global_thread() / warp_lanes; row < numbers.rows; row += all_threads() / warp_lanes) {
    const std::int64_t count = call.counts[row][k];
    if (count == 0) continue;
    call.mass[call.words[row]][k] += static_cast<float>(numbers.gain * static_cast<double>(count));
    sum += count;
  }
  if (sum != 0) atomicAdd(call.topic_sums + k, static_cast<unsigned long long>(sum));
}

__global__ void __launch_bounds__(row_threads) add_totals(const AddCall call, const Numbers numbers) {
  const double gain = numbers.get().gain;
  for (Index k = global_thread(); k < call.totals.size(); k += all_threads())
    call.totals[k] += gain * static_cast<double>(call.topic_sums[k]);
}

__global__ void __launch_bounds__(row_threads) rescale_topics(Topics topics, double factor) {
  const auto scale = [factor = static_cast<float>(factor)](float mass) {
    return mass * factor < least_weight ? 0 : mass * factor;
  };
  auto* quads = reinterpret_cast<float4*>(topics.mass.data);
  for (Index i = global_thread(); i < topics.mass.size() / 4; i += all_threads()) {
    const float4 quad = quads[i];
    quads[i] = {scale(quad.x), scale(quad.y), scale(quad.z), scale(quad.w)};
  }
  for (Index k = global_thread(); k < topics.size(); k += all_threads()) topics.totals[k] *= factor;
}

class CudaTopicKernels final : public TopicKernels {
 public:
  CudaTopicKernels(Device& device, cudaStream_t stream)
      : device_(device),
        stream_(stream),
        planner_(device, tuning_, stream),
        normalisers_(device),
        topic_sums_(device),
        shares_(device),
        steps_(device, stream, [this](const Call& call, const Numbers& numbers) {
          std::visit([this, &numbers](const auto& one) { this->enqueue(one, numbers); }, call);
        }) {
    int ordinal = 0;
    check(cudaGetDevice(&ordinal), "find its device");
    check(cudaDeviceGetAttribute(&multiprocessors_, cudaDevAttrMultiProcessorCount, ordinal),
          "count its multiprocessors");
  }

  void as_one_step(const std::function<void()>& calls) override { steps_.hold(calls); }

  void weigh_words(const Topics& topics, View<const std::int32_t> words, WordWeighting weighting,
                   const WordWeights& weights) override {
    WeighCall call{topics, normalisers_.resize(topics.size()).data, words.data, weighting, weights};
    call.topics.decay = call.topics.eta = 0;
    call.weights.rows.extents[0] = call.weights.log_scales.extents[0] = grid_rows(words.size(), topics.terms);
    steps_.submit(call, {words.size(), topics.decay, topics.eta});
  }

  void expected_counts(const Documents& documents, const WordWeights& weights, const DocumentFit& fit,
                       const ExpectedCounts& counts) override {
    const FitTask task{documents, weights, fit, counts, counts.gamma};
    const Index rows = task.keeps_postings() ? 0 : counts.rows.extents[0];
    steps_.submit(
        ClearCall{{counts.rows.data, {grid_rows(rows, weights.row_of_word.size()), counts.rows.extents[1]}},
                  counts.log_likelihood,
                  counts.postings.follows_others ? nullptr : counts.postings.shares_used},
        {rows});
    submit_fit(task);
  }

  void infer(const Documents& documents, const WordWeights& weights, const DocumentFit& fit,
             View<float, 2> gamma) override {
    submit_fit({documents, weights, fit, {}, gamma});
  }

  void infer_collapsed(const Documents& documents, const WordWeights& weights, View<const float> alpha,
                       int sweeps, View<float, 2> gamma) override {
    steps_.release();
    // The documents go in runs whose shares take 512 MiB, or one by one if they are longer.
    const Index length = weights.rows.extents[1];
    const Index* offsets = documents.host_offsets;
    for (Range run; run.last < documents.size();) {
      run.first = run.last++;
      while (run.last < documents.size() && (offsets[run.last + 1] - offsets[run.first]) * length <= 1 << 27)
        ++run.last;
      float* shares = shares_.resize((offsets[run.last] - offsets[run.first]) * length).data;
      fit_collapsed({documents, weights, {alpha, sweeps}, {}, gamma}, run, shares, stream_);
    }
  }

  std::unique_ptr<ScoringKernels> open_scoring() override { return open_scoring_kernels(stream_); }
  std::unique_ptr<TableKernels> open_tables() override { return open_table_kernels(stream_); }
  std::unique_ptr<CountKernels> open_counts() override { return open_count_kernels(stream_); }
  std::unique_ptr<PostingKernels> open_postings() override { return open_posting_kernels(device_, grid()); }

  std::unique_ptr<TopicSampler> open_sampler(const Tokens& tokens, Index terms, Index topics) override {
    return open_topic_sampler(tokens, terms, topics, device_, multiprocessors_, stream_);
  }

  void stick_counts(const Documents& documents, const WordWeights& weights, const StickFit& fit,
                    const ExpectedCounts& counts, View<std::int64_t> uses) override {
    steps_.release();
    clear(counts.rows.flat());
    clear(View<std::int64_t>{counts.log_likelihood, {1}});
    clear(uses);
    if (const Postings& postings = counts.postings;
        postings.shares_used != nullptr && !postings.follows_others)
      clear(View<std::uint32_t>{postings.shares_used, {1}});
    break_sticks({documents, weights, fit, counts, uses}, stream_);
  }

  void dirichlet_sums(View<const float, 2> gamma, View<const float> alpha, View<std::int64_t> sums) override {
    steps_.submit(DirichletCall{gamma, alpha, sums}, {});
  }

  void add_counts(View<const std::int64_t, 2> counts, View<const std::int32_t> words, double gain,
                  const Topics& topics) override {
    counts.extents[0] = grid_rows(words.size(), topics.terms);
    steps_.submit(
        AddCall{counts, words.data, topics.mass, topics.totals, topic_sums_.resize(topics.size()).data},
        {.rows = words.size(), .gain = gain});
  }

  void rescale(const Topics& topics, double factor) override {
    steps_.release();
    launch("rescale the topics", rescale_topics, grid().covering(topics.mass.size() / 4), topics, factor);
  }

 private:
  /// The rows that a call's grid is sized for. A graph serves batches of any size.
  Index grid_rows(Index rows, Index terms) const { return steps_.is_holding() ? terms : rows; }

  void submit_fit(const FitTask& task) {
    if (task.documents.size() > 0) steps_.submit_as_graph(planner_.plan(task, multiprocessors_));
  }

  void enqueue(const WeighCall& call, const Numbers& numbers) {
    normalise_topics(call, numbers, grid());
    weigh_rows(call, numbers, grid());
  }
  void enqueue(const ClearCall& call, const Numbers& numbers) {
    launch("clear the counts", clear_counts, grid().covering(call.rows.size() / 2), call, numbers);
  }
  void enqueue(const FitPlanner::Plan& plan, const Numbers& /*numbers*/) { planner_.enqueue(plan); }
  void enqueue(const DirichletCall& call, const Numbers& /*numbers*/) {
    clear(call.sums);
    add_dirichlet_sums(call.gamma, call.alpha, call.sums, stream_);
  }
  void enqueue(const AddCall& call, const Numbers& numbers) {
    clear(View<unsigned long long>{call.topic_sums, {call.totals.size()}});
    LaunchShape shape =
        grid().covering(ceil_div(call.counts.extents[0], tuning_[knobs::count_rows]) * warp_lanes);
    shape.blocks.y = static_cast<unsigned>(ceil_div(call.totals.size(), warp_lanes));
    launch("add the counts", add_count_rows, shape, call, numbers);
    launch("add the totals", add_totals, grid().covering(call.totals.size()), call, numbers);
  }

  RowGrid grid() const { return {Index{tuning_[knobs::row_blocks]} * multiprocessors_, stream_}; }

  template <class T>
  void clear(View<T> values) {
    if (values.size() > 0) check(cudaMemsetAsync(values.data, 0, values.bytes(), stream_), "clear a buffer");
  }

  Device& device_;
  cudaStream_t stream_;
  Tuning tuning_;
  FitPlanner planner_;
  int multiprocessors_ = 1;
  Buffer<ExpDigamma> normalisers_;
  Buffer<unsigned long long> topic_sums_;
  Buffer<float> shares_;
  StepQueue<Call, RowNumbers> steps_;
};

}  // namespace

std::unique_ptr<TopicKernels> make_topic_kernels(Device& device, cudaStream_t stream) {
  return std::make_unique<CudaTopicKernels>(device, stream);
}

}  // namespace infogeo::cuda
