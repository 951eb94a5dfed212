#include "engine/topics/detail/batch_counts.hpp"

namespace infogeo::topics {
namespace {

class ReplicatedCounts final : public BatchCounts {
 public:
  explicit ReplicatedCounts(const StepParts& parts)
      : parts_(parts), sum_(parts.runtime.collective().open_sum()) {}

  void hold_topics() override {
    parts_.batch.mark_all_words();
    parts_.batch.list_words();
    parts_.runtime.phases().enter(Phase::update);
    weigh_words();
    is_held_ = true;
  }

  void take(const BatchStep& step) override {
    Runtime& runtime = parts_.runtime;
    DeviceBatch& batch = parts_.batch;
    Phases& phases = runtime.phases();
    if (!is_held_) {
      runtime.ranks().unite(batch.word_marks());  // only those rows travel
      batch.list_words();
    }
    const Index topics = parts_.table.view().size();
    const Index rows = batch.words().size();
    const Index columns = count_row_length(topics);
    // The log likelihood and the statistics come first, so that no address depends on the batch.
    const Index statistics = parts_.model.statistics();
    const Index front = count_row_length(1 + statistics);
    const View<std::int64_t> mine = sum_->terms(front + rows * columns);
    const auto fit = [&] {
      parts_.model.expected_counts(batch, step.rule,
                                   {{mine.data + front, {rows, columns}}, mine.data, step.scale, step.flops},
                                   mine.slice(1, statistics));
    };
    const auto update = [&] {
      parts_.table.age(step.rate);
      parts_.table.add(step.gain, {total_ + front, {rows, columns}}, batch.words());
    };

    // A graph is all in one phase, so timed steps do without.
    const bool is_one_graph = !phases.is_timing() && runtime.collective().method() == "none";
    if (phases.is_timing()) {
      phases.enter(Phase::update);
      if (!is_held_) weigh_words();
      phases.enter(Phase::compute);
      fit();
    } else {
      phases.enter(Phase::compute);
      runtime.device().topics().as_one_step([&] {
        if (!is_held_) weigh_words();
        fit();
        if (!is_one_graph) return;
        total_ = sum_->total().data;
        update();
      });
    }
    step.load_next();
    if (!is_one_graph) {
      phases.enter(Phase::all_reduce);
      total_ = sum_->total().data;
    }
    phases.enter(Phase::update);
    if (!is_one_graph) update();

    // The bytes count each kernel's arrays once: packing and reading the entries, then for each word and
    // topic 8 to weigh, 12 in the E-step and 16 to update.
    parts_.work.bytes += 24 * batch.documents().words.size() + 36 * rows * topics;
    parts_.work.flops += 5 * rows * topics;
    parts_.work.reduced_bytes += static_cast<Index>(mine.bytes());
  }

  const std::int64_t* log_likelihood() const override { return total_; }

  std::vector<std::int64_t> statistics() const override {
    std::vector<std::int64_t> sums(parts_.model.statistics());
    parts_.runtime.device().read(sums.data(), log_likelihood() + 1, sums.size() * sizeof(std::int64_t));
    return sums;
  }

 private:
  void weigh_words() const { parts_.batch.weigh_words(parts_.table.view(), parts_.weighting); }

  StepParts parts_;
  std::unique_ptr<FixedPointSum> sum_;
  const std::int64_t* total_ = nullptr;
  bool is_held_ = false;
};

}  // namespace

std::unique_ptr<BatchCounts> open_replicated_counts(const StepParts& parts) {
  return std::make_unique<ReplicatedCounts>(parts);
}

}  // namespace infogeo::topics
