#include "engine/topics/detail/batch_counts.hpp"

namespace infogeo::topics {
namespace {

class ReplicatedCounts final : public BatchCounts {
 public:
  explicit ReplicatedCounts(const StepParts& parts)
      : parts_(parts),
        sum_(parts.runtime.collective().open_sum()),
        own_log_likelihood_(parts.runtime.device(), 1) {}

  void hold_topics() override {
    parts_.batch.mark_all_words();
    weigh_words();
    is_held_ = true;
  }

  void fit(const BatchFit& fit) override {
    const auto& [runtime, model, table, batch, weighting, work] = parts_;
    Phases& phases = runtime.phases();
    if (!is_held_) {
      runtime.ranks().unite(batch.word_marks());  // only those rows travel
      weigh_words();
    }
    const Index topics = table.view().size();
    const Index rows = batch.words().size();
    const Index columns = count_row_length(topics);
    const Index cells = rows * columns;
    const Index statistics = model.statistics();
    phases.enter(Phase::all_reduce);
    std::int64_t* mine = sum_->terms(cells + 1 + statistics).data;

    phases.enter(Phase::compute);
    model.expected_counts(batch, fit.rule,
                          {{mine, {rows, columns}}, own_log_likelihood_.view().data, fit.scale, fit.flops},
                          {mine + cells + 1, {statistics}});
    runtime.device().copy(mine + cells, own_log_likelihood_.view().data, sizeof *mine);
    // The bytes count each kernel's arrays once: packing and reading the entries, then for each word and
    // topic 8 to weigh, 12 in the E-step and 16 to update.
    work.bytes += 24 * batch.documents().words.size() + 36 * rows * topics;
    work.flops += 5 * rows * topics;
    work.reduced_bytes += 8 * (cells + 1 + statistics);
    fit.load_next();

    phases.enter(Phase::all_reduce);
    const std::int64_t* total = sum_->total().data;
    counts_ = {total, {rows, columns}};
    phases.enter(Phase::update);
  }

  void add(double rate, double gain) override {
    parts_.table.age(rate);
    parts_.table.add(gain, counts_, parts_.batch.words());
  }

  const std::int64_t* log_likelihood() const override { return counts_.data + counts_.size(); }

  std::vector<std::int64_t> statistics() const override {
    std::vector<std::int64_t> sums(parts_.model.statistics());
    parts_.runtime.device().read(sums.data(), log_likelihood() + 1, sums.size() * sizeof(std::int64_t));
    return sums;
  }

 private:
  void weigh_words() const {
    parts_.batch.list_words();
    parts_.runtime.phases().enter(Phase::update);
    parts_.batch.weigh_words(parts_.table.view(), parts_.weighting);
  }

  StepParts parts_;
  std::unique_ptr<FixedPointSum> sum_;
  Buffer<std::int64_t> own_log_likelihood_;  // in one place, so that a GPU can replay the E-step
  View<const std::int64_t, 2> counts_;       // the log likelihood and the statistics follow
  bool is_held_ = false;
};

}  // namespace

std::unique_ptr<BatchCounts> open_replicated_counts(const StepParts& parts) {
  return std::make_unique<ReplicatedCounts>(parts);
}

}  // namespace infogeo::topics
