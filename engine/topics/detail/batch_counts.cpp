#include "engine/topics/detail/batch_counts.hpp"

#include <algorithm>
#include <bit>
#include <deque>
#include <numeric>
#include <optional>

#include "engine/topics/detail/weight_rounds.hpp"
#include "kernels/core/host_buffer.hpp"
#include "kernels/postings.hpp"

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
    const bool is_one_graph = !phases.is_timing() && runtime.collective().method() == SumMethod::none;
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

class ShardedCounts final : public BatchCounts {
 public:
  explicit ShardedCounts(const StepParts& parts)
      : parts_(parts),
        device_(parts.runtime.device()),
        ranks_(parts.runtime.ranks()),
        kernels_(device_.topics().open_postings()),
        own_shares_(parts.model.own_shares()),
        rounds_(parts.table.owned(), parts.table.topics(), parts.batch, parts.runtime,
                own_shares_ > 0 ? (Index{1} << 26) / own_shares_ : INT32_MAX),
        sum_(parts.runtime.collective().open_sum()),
        entries_(device_),
        routed_(device_),
        shares_(device_),
        routed_shares_(device_),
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

  void take(const BatchStep& step) override {
    fit(step);
    add(step.rate, step.gain);
  }

  const std::int64_t* log_likelihood() const override { return log_likelihood_; }
  std::vector<std::int64_t> statistics() const override { return {sums_.begin() + 1, sums_.end()}; }

 private:
  struct Letter {
    explicit Letter(Device& device) : entries(device), shares(device) {}

    Buffer<Posting> entries;
    Buffer<Share> shares;
  };

  Topics fitted_topics() const { return held_.value_or(parts_.table.view()); }

  void fit(const BatchStep& step) {
    DeviceBatch& batch = parts_.batch;
    marks_.assign(batch.word_marks().begin(), batch.word_marks().end());
    ranks_.unite(marks_);
    sets_.clear();
    sums_.assign(sums_size(), 0);
    const Index rows_before = rounds_.rows_weighed();
    const Index bytes_before = rounds_.bytes_received();
    Range packed{0, step.documents};
    rounds_.run(
        packed.size(), fitted_topics(), parts_.weighting,
        [&](Range round) {
          if (std::exchange(packed, round) != round) step.pack(round);
        },
        [&](Range /*round*/, bool is_last) {
          post(step);
          if (is_last) step.load_next();
          deliver();
        },
        [&] { post_head(step); });
    ranks_.sum(sums_);
    log_likelihood_ = log_likelihood_upload_.send({sums_[0]}).data;
    // For each word and topic 8 bytes to weigh, and 4 in the E-step.
    const Index cells = (rounds_.rows_weighed() - rows_before) * parts_.table.topics();
    parts_.work.bytes += 12 * cells;
    parts_.work.flops += 2 * cells;
    parts_.work.reduced_bytes += rounds_.bytes_received() - bytes_before;
  }

  void add(double rate, double gain) {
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
    kernels_->add({sets_, rows, fitted, own_shares_ > 0 ? std::nullopt : std::optional(parts_.weighting),
                   factor, gain / table.view().decay, table.view().mass,
                   sum_->terms(count_row_length(table.topics()))});
    parts_.work.bytes += 8 * rows.size() * table.topics();
    parts_.work.flops += 2 * rows.size() * table.topics();
    phases.enter(Phase::all_reduce);
    const View<const std::int64_t> sums = sum_->total();
    phases.enter(Phase::update);
    table.add_totals(gain, sums);
  }

  bool routes_shares() const { return own_shares_ > 0 && ranks_.size() > 1; }

  /// The log likelihood and the statistics.
  Index sums_size() const { return 1 + parts_.model.statistics(); }

  /// Fits some of the batch's documents. A head comes first, and its sums follow the other findings.
  void post_documents(const BatchStep& step, Range documents, bool is_head) {
    DeviceBatch& batch = parts_.batch;
    const Index all = batch.documents().size();
    const Index usual = 1 + ranks_.size() + sums_size();
    const View<std::int64_t> findings = findings_.resize(usual + (head_ > 0 ? sums_size() : 0));
    const View<std::int64_t> sums = findings.slice(is_head ? usual : usual - sums_size(), sums_size());
    const Index entries = batch.documents().words.size();
    const Postings postings{
        entries_.resize(entries),
        shares_.resize(own_shares_ > 0 ? entries * own_shares_ : all * parts_.table.topics()),
        reinterpret_cast<std::uint32_t*>(findings.data), documents.first > 0};
    batch.select(documents);
    parts_.model.expected_counts(batch, step.rule, {{}, sums.data, step.scale, step.flops, {}, postings},
                                 sums.slice(1, sums.size() - 1));
    batch.select({0, all});
  }

  void post_head(const BatchStep& step) {
    head_ = head_of_batch(parts_.batch.documents().size());
    parts_.runtime.phases().enter(Phase::compute);
    if (head_ > 0) post_documents(step, {0, head_}, true);
    parts_.runtime.phases().enter(Phase::all_reduce);
  }

  void post(const BatchStep& step) {
    post_documents(step, {head_, parts_.batch.documents().size()}, false);
    const View<const Posting> entries = entries_.view();
    if (ranks_.size() > 1) {
      Share* shares = routes_shares() ? routed_shares_.resize(shares_.view().size()).data : nullptr;
      kernels_->route({entries, shares_.view()}, routed_.resize(entries.size()).data, shares,
                      findings_.view().slice(1, ranks_.size()));
    }
    parts_.work.bytes += 96 * entries.size();  // packed, read, posted and grouped
  }

  /// Every owner gets all the documents' shares, which are few beside the postings. This is where a round
  /// waits for the device.
  void deliver() {
    parts_.runtime.phases().enter(Phase::all_reduce);
    const std::span<std::int64_t> findings = found_.resize(findings_.view().size());
    device_.read(findings.data(), findings_.view().data, findings.size_bytes());
    for (auto sums = findings.subspan(1 + ranks_.size()); !sums.empty(); sums = sums.subspan(sums_size()))
      std::ranges::transform(sums_, sums, sums_.begin(), std::plus());
    const View<const Share> shares =
        shares_.view().slice(0, std::bit_cast<std::array<std::uint32_t, 2>>(findings[0])[0]);
    const View<const Posting> entries = ranks_.size() > 1 ? routed_.view() : entries_.view();
    const WordWeights& weights = parts_.batch.weights();
    parts_.work.scattered_bytes +=
        static_cast<Index>(weights.rows.bytes() + weights.log_scales.bytes() + entries.bytes());
    (routes_shares() ? parts_.work.scattered_bytes : parts_.work.broadcast_bytes) +=
        static_cast<Index>(shares.bytes());

    std::vector<PostingSet> leaving;
    std::vector<std::int64_t> sizes;
    for (RouteSize start{}; const std::int64_t found : findings.subspan(1, ranks_.size())) {
      const auto size = std::bit_cast<RouteSize>(ranks_.size() > 1 ? found : entries.size());
      const PostingSet& set = leaving.emplace_back(PostingSet{
          entries.slice(start.postings, size.postings),
          routes_shares() ? View<const Share>(routed_shares_.view().slice(start.shares, size.shares))
                          : shares});
      sizes.push_back(std::bit_cast<std::int64_t>(
          RouteSize{size.postings, static_cast<std::uint32_t>(set.shares.size())}));
      start = {start.postings + size.postings, start.shares + size.shares};
    }
    sizes = ranks_.trade(sizes);

    std::vector<Parcel> parcels;
    for (int distance = 0; distance < ranks_.size(); ++distance) {
      const PostingSet& set = leaving[ranks_.neighbour(distance)];
      const auto arriving = std::bit_cast<RouteSize>(sizes[ranks_.neighbour(-distance)]);
      if (letters_.size() == sets_.size()) letters_.emplace_back(device_);
      Letter& letter = letters_[sets_.size()];
      sets_.push_back({letter.entries.resize(arriving.postings), letter.shares.resize(arriving.shares)});
      parcels.emplace_back(set.entries, letter.entries.view(), distance);
      parcels.emplace_back(set.shares, letter.shares.view(), distance);
      if (distance > 0)
        parts_.work.reduced_bytes +=
            static_cast<Index>(letter.entries.view().bytes() + letter.shares.view().bytes());
    }
    parts_.runtime.collective().shift(parcels);
  }

  /// This rank's rows of the batch's words, or of all words.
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
  Index own_shares_;
  WeightRounds rounds_;
  std::unique_ptr<FixedPointSum> sum_;  // of each topic's counts

  // These last for a round.
  Buffer<Posting> entries_;
  Buffer<Posting> routed_;
  Buffer<Share> shares_;
  Buffer<Share> routed_shares_;    // if each is one posting's
  Index head_ = 0;                 // the documents that were fitted early
  Buffer<std::int64_t> findings_;  // the shares used, each owner's postings, and the sums
  HostBuffer<std::int64_t> found_;

  // These last for a batch.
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

std::unique_ptr<BatchCounts> open_batch_counts(const StepParts& parts) {
  if (parts.table.owned().is_sharded) return std::make_unique<ShardedCounts>(parts);
  return std::make_unique<ReplicatedCounts>(parts);
}

}  // namespace infogeo::topics
