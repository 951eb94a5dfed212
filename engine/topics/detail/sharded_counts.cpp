#include <algorithm>
#include <bit>
#include <deque>
#include <numeric>
#include <optional>

#include "engine/topics/detail/batch_counts.hpp"
#include "engine/topics/detail/weight_rounds.hpp"
#include "kernels/core/host_buffer.hpp"
#include "kernels/postings.hpp"

namespace infogeo::topics {
namespace {

class ShardedCounts final : public BatchCounts {
 public:
  explicit ShardedCounts(const StepParts& parts)
      : parts_(parts),
        device_(parts.runtime.device()),
        ranks_(parts.runtime.ranks()),
        kernels_(device_.topics().open_postings()),
        rounds_(parts.table.owned(), parts.table.topics(), parts.batch, parts.runtime),
        sum_(parts.runtime.collective().open_sum()),
        entries_(device_),
        routed_(device_),
        shares_(device_),
        findings_(device_),
        found_(device_),
        log_likelihood_upload_(device_),
        rows_(device_),
        held_mass_(device_),
        held_totals_(device_) {}

  void hold_topics() override {
    Topics& held = held_.emplace(parts_.table.view());
    device_.copy(held_mass_.resize_exactly(held.mass.size()).data, held.mass.data, held.mass.bytes());
    device_.copy(held_totals_.resize_exactly(held.size()).data, held.totals.data, held.totals.bytes());
    held.mass.data = held_mass_.view().data;
    held.totals = held_totals_.view();
  }

  void fit(const BatchFit& fit) override {
    DeviceBatch& batch = parts_.batch;
    marks_.assign(batch.word_marks().begin(), batch.word_marks().end());
    ranks_.unite(marks_);
    sets_.clear();
    sums_.assign(1 + parts_.model.statistics(), 0);
    const Index rows_before = rounds_.rows_weighed();
    const Index bytes_before = rounds_.bytes_received();
    Range packed{0, fit.documents};
    rounds_.run(
        packed.size(), fitted_topics(), parts_.weighting,
        [&](Range round) {
          if (std::exchange(packed, round) != round) fit.pack(round);
        },
        [&](Range /*round*/, bool is_last) {
          post(fit);
          if (is_last) fit.load_next();
          deliver();
        });
    ranks_.sum(sums_);
    log_likelihood_ = log_likelihood_upload_.send({sums_[0]}).data;
    // For each word and topic 8 bytes to weigh, and 4 in the E-step.
    const Index cells = (rounds_.rows_weighed() - rows_before) * parts_.table.topics();
    parts_.work.bytes += 12 * cells;
    parts_.work.flops += 2 * cells;
    parts_.work.reduced_bytes += rounds_.bytes_received() - bytes_before;
  }

  void add(double rate, double gain) override {
    Phases& phases = parts_.runtime.phases();
    TopicTable& table = parts_.table;
    phases.enter(Phase::update);
    // The totals age after the rows are weighed, so those that the rows need are set aside.
    Topics fitted = fitted_topics();
    if (!held_) {
      device_.copy(held_totals_.resize_exactly(fitted.size()).data, fitted.totals.data,
                   fitted.totals.bytes());
      fitted.totals = held_totals_.view();
    }
    const double factor = table.age_totals(rate);
    const View<const std::int32_t> rows = own_rows(factor != 1);
    kernels_->add({sets_, rows, fitted, parts_.weighting, factor, gain / table.view().decay,
                   table.view().mass, sum_->terms(count_row_length(table.topics()))});
    parts_.work.bytes += 8 * rows.size() * table.topics();
    parts_.work.flops += 2 * rows.size() * table.topics();
    phases.enter(Phase::all_reduce);
    const View<const std::int64_t> sums = sum_->total();
    phases.enter(Phase::update);
    table.add_totals(gain, sums);
  }

  const std::int64_t* log_likelihood() const override { return log_likelihood_; }
  std::vector<std::int64_t> statistics() const override { return {sums_.begin() + 1, sums_.end()}; }

 private:
  /// A round's findings are the shares used, the log likelihood, the statistics and each owner's postings.
  static constexpr Index statistics_start = 2;

  struct Letter {
    explicit Letter(Device& device) : entries(device), shares(device) {}

    Buffer<Posting> entries;
    Buffer<Share> shares;
  };

  Topics fitted_topics() const { return held_.value_or(parts_.table.view()); }

  void post(const BatchFit& fit) {
    const Documents& documents = parts_.batch.documents();
    const View<std::int64_t> findings =
        findings_.resize(statistics_start + parts_.model.statistics() + ranks_.size());
    const Postings postings{entries_.resize(documents.words.size()),
                            shares_.resize(documents.size() * parts_.table.topics()),
                            reinterpret_cast<std::uint32_t*>(findings.data)};
    parts_.model.expected_counts(parts_.batch, fit.rule,
                                 {{}, findings.data + 1, fit.scale, fit.flops, {}, postings},
                                 findings.slice(statistics_start, parts_.model.statistics()));
    if (ranks_.size() > 1)
      kernels_->route(postings.entries, routed_.resize(postings.entries.size()).data,
                      findings.slice(findings.size() - ranks_.size(), ranks_.size()));
    parts_.work.bytes += 96 * postings.entries.size();  // packed, read, posted and grouped
  }

  /// Every owner gets all the shares, which are few beside the postings. This is where a round waits for the
  /// device.
  void deliver() {
    parts_.runtime.phases().enter(Phase::all_reduce);
    const std::span<std::int64_t> findings = found_.resize(findings_.view().size());
    device_.read(findings.data(), findings_.view().data, findings.size_bytes());
    std::ranges::transform(sums_, findings.subspan(1), sums_.begin(), std::plus());
    const View<const Share> shares =
        shares_.view().slice(0, std::bit_cast<std::array<std::uint32_t, 2>>(findings[0])[0]);
    const View<const Posting> entries = ranks_.size() > 1 ? routed_.view() : entries_.view();
    const WordWeights& weights = parts_.batch.weights();
    parts_.work.scattered_bytes +=
        static_cast<Index>(weights.rows.bytes() + weights.log_scales.bytes() + entries.bytes());
    parts_.work.broadcast_bytes += static_cast<Index>(shares.bytes());
    std::vector<std::int64_t> sizes(findings.end() - ranks_.size(), findings.end());
    if (ranks_.size() == 1) sizes[0] = entries.size();
    const std::vector<std::int64_t> arriving_entries = ranks_.trade(sizes);
    const std::vector<std::int64_t> arriving_shares = ranks_.from_each(shares.size());
    std::vector<Index> starts(sizes.size());
    std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), Index{0});

    for (int distance = 0; distance < ranks_.size(); ++distance) {
      const int to = ranks_.neighbour(distance);
      const int from = ranks_.neighbour(-distance);
      if (letters_.size() == sets_.size()) letters_.emplace_back(device_);
      Letter& letter = letters_[sets_.size()];
      sets_.push_back(
          {letter.entries.resize(arriving_entries[from]), letter.shares.resize(arriving_shares[from])});
      pass(entries.slice(starts[to], sizes[to]), letter.entries.view(), distance);
      pass(shares, letter.shares.view(), distance);
    }
  }

  template <class T>
  void pass(View<const T> sent, View<T> received, int distance) {
    if (distance == 0) return device_.copy(received.data, sent.data, sent.bytes());
    parts_.runtime.collective().shift(sent, received, distance);
    parts_.work.reduced_bytes += static_cast<Index>(received.bytes());
  }

  /// Those of the batch's words, or all.
  View<const std::int32_t> own_rows(bool all) {
    const OwnedWords& owned = parts_.table.owned();
    std::vector<std::int32_t> rows;
    for (std::int32_t row = 0, count = static_cast<std::int32_t>(owned.size()); row < count; ++row) {
      const auto word = static_cast<std::uint64_t>(owned.word_of(row));
      if (all || (marks_[word / 64] >> word % 64 & 1U) != 0) rows.push_back(row);
    }
    return rows_.send(rows);
  }

  StepParts parts_;
  Device& device_;
  const Ranks& ranks_;
  std::unique_ptr<PostingKernels> kernels_;
  WeightRounds rounds_;
  std::unique_ptr<FixedPointSum> sum_;  // of each topic's counts

  // Of a round.
  Buffer<Posting> entries_;
  Buffer<Posting> routed_;
  Buffer<Share> shares_;
  Buffer<std::int64_t> findings_;
  HostBuffer<std::int64_t> found_;

  // Of a batch.
  std::vector<std::uint64_t> marks_;
  std::deque<Letter> letters_;
  std::vector<PostingSet> sets_;
  std::vector<std::int64_t> sums_;  // the log likelihood, then the statistics
  Upload<std::int64_t> log_likelihood_upload_;
  const std::int64_t* log_likelihood_ = nullptr;
  Upload<std::int32_t> rows_;

  std::optional<Topics> held_;
  Buffer<float> held_mass_;
  Buffer<double> held_totals_;
};

}  // namespace

std::unique_ptr<BatchCounts> open_sharded_counts(const StepParts& parts) {
  return std::make_unique<ShardedCounts>(parts);
}

}  // namespace infogeo::topics
