#include "engine/topics/detail/chain_counts.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/count_cells.hpp"

namespace infogeo::topics {
namespace {

/// Rows of counts and their totals, in a device's memory. They start at 0.
class CountTable {
 public:
  CountTable(Device& device, CountKernels& kernels, Index rows, Index topics)
      : device_(device),
        kernels_(kernels),
        rows_(rows),
        topics_(topics),
        memory_(device, WordCounts{nullptr, rows, topics}.size()) {
    clear();
  }

  void clear() const { kernels_.clear(memory_.view()); }
  View<std::int64_t> memory() const { return memory_.view(); }
  WordCounts all() const { return last(rows_); }
  /// Fewer rows, with the same totals.
  WordCounts last(Index rows) const {
    return {memory_.view().data + (rows_ - rows) * float_row_length(topics_) / 2, rows, topics_};
  }

  std::vector<std::int64_t> totals() const {
    std::vector<std::int64_t> values(topics_);
    device_.read(values.data(), all().totals(), values.size() * sizeof(std::int64_t));
    return values;
  }
  void set_totals(const std::vector<std::int64_t>& values) const {
    device_.write(all().totals(), values.data(), values.size() * sizeof(std::int64_t));
  }

 private:
  Device& device_;
  CountKernels& kernels_;
  Index rows_;
  Index topics_;
  Buffer<std::int64_t> memory_;
};

class ReplicatedChainCounts final : public ChainCounts {
 public:
  ReplicatedChainCounts(Index terms, Index topics, Runtime& runtime)
      : runtime_(runtime),
        kernels_(runtime.device().topics().open_counts()),
        mine_(runtime.device(), *kernels_, terms, topics),
        sum_(runtime.collective().open_sum()),
        all_(mine_.all()) {}

  void count(TopicSampler& sampler) override {
    mine_.clear();
    sampler.count(mine_.all(), 0);
    sum_up();
  }

  void resample(TopicSampler& sampler, int part, Sweep sweep, bool is_blind) override {
    runtime_.phases().enter(Phase::compute);
    if (is_blind && !none_) none_.emplace(runtime_.device(), *kernels_, all_.terms, all_.topics);
    if (!is_blind) none_.reset();
    sweep.frozen = is_blind ? none_->all() : all_;
    sweep.own = mine_.all();
    sampler.resample(part, sweep);
    runtime_.phases().enter(Phase::all_reduce);
    sum_up();
  }

  WordCounts owned() const override { return all_; }
  Index bytes_received() const override { return bytes_received_; }

 private:
  void sum_up() {
    const View<std::int64_t> mine = mine_.memory();
    bytes_received_ += static_cast<Index>(mine.bytes());
    if (runtime_.ranks().size() == 1) return;
    runtime_.device().copy(sum_->terms(mine.size()).data, mine.data, mine.bytes());
    all_.memory = const_cast<std::int64_t*>(sum_->total().data);
  }

  Runtime& runtime_;
  std::unique_ptr<CountKernels> kernels_;
  CountTable mine_;  // of this rank's tokens
  std::optional<CountTable> none_;
  std::unique_ptr<FixedPointSum> sum_;
  WordCounts all_;
  Index bytes_received_ = 0;
};

/// Between blocks, the rows of `frozen_`, `changes_` and `inherited_` are 0. Taking their few cells out again
/// is quicker than clearing them.
class ShardedChainCounts final : public ChainCounts {
 public:
  ShardedChainCounts(const OwnedWords& owned, Index topics, Runtime& runtime)
      : owned_(owned),
        runtime_(runtime),
        device_(runtime.device()),
        ranks_(runtime.ranks()),
        length_(float_row_length(topics)),
        block_(words_in_block()),
        kernels_(device_.topics().open_counts()),
        mine_(device_, *kernels_, owned.size(), topics),
        totals_(topics),
        frozen_(device_, *kernels_, block_, topics),
        changes_(device_, *kernels_, block_, topics),
        listed_(device_, block_ * length_),
        sizes_(device_, owned.owners),
        lent_{Buffer<CountCell>(device_), Buffer<CountCell>(device_)},
        returned_(device_) {
    runtime.collective().connect_pairs();
  }

  void count(TopicSampler& sampler) override {
    mine_.clear();
    std::ranges::fill(totals_, 0);
    change([&](Range words, const WordCounts& changes) { sampler.count(changes, words.first); });
  }

  void resample(TopicSampler& sampler, int part, Sweep sweep, bool is_blind) override {
    const Topics prior = sweep.prior;
    if (prior.inherited != nullptr && !inherited_)
      inherited_.emplace(device_, *kernels_, block_, prior.mass.extents[1]);
    frozen_.set_totals(is_blind ? std::vector<std::int64_t>(totals_.size()) : totals_);
    change([&](Range words, const WordCounts& changes) {
      sweep.first_word = words.first;
      sweep.frozen = frozen_.last(words.size());
      sweep.own = changes;
      if (prior.word_eta != nullptr) sweep.prior.word_eta = prior.word_eta + words.first;

      runtime_.phases().enter(Phase::all_reduce);
      std::vector<Loan> loans;
      if (!is_blind) lend(own_rows(mine_.all().row(0), words), sweep.frozen, lent_[0], loans);
      if (inherited_) {  // floats, whose bits are added to 0
        const WordCounts block = inherited_->last(words.size());
        lend(own_rows(reinterpret_cast<std::int32_t*>(const_cast<float*>(prior.inherited)), words), block,
             lent_[1], loans);
        sweep.prior.inherited = reinterpret_cast<const float*>(block.memory);
      }
      runtime_.phases().enter(Phase::compute);
      for (const Loan& loan : loans) kernels_->add(loan.cells, 1, loan.rows);
      sampler.resample(part, sweep);
      for (const Loan& loan : loans) kernels_->add(loan.cells, -1, loan.rows);
    });
  }

  WordCounts owned() const override { return mine_.all(); }
  Index bytes_received() const override { return bytes_received_; }

 private:
  /// One owner's cells of a block, and where they go.
  struct Loan {
    View<const CountCell> cells;
    CountRows rows;
  };

  /// A multiple of the owners. A CPU's block stays in its cache. A GPU parks every document once for each.
  Index words_in_block() const {
    const Index cells = environment_integer("INFOGEO_WEIGHT_CELLS")
                            .value_or(device_.is_host() ? Index{runtime_.threads()} << 18 : Index{1} << 25);
    const Index agreed = std::ranges::min(ranks_.from_each(cells));  // a launcher need not pass it on
    return round_up(std::clamp<Index>(agreed / length_, 1, owned_.terms), owned_.owners);
  }

  /// `work` puts this rank's changes to each block's counts in a table, from which they go to their owners.
  void change(const std::function<void(Range words, const WordCounts& changes)>& work) {
    changes_.set_totals(std::vector<std::int64_t>(totals_.size()));
    for (Index first = 0; first < owned_.terms; first += block_) {
      const Range words{first, std::min(first + block_, owned_.terms)};
      work(words, changes_.last(words.size()));
      runtime_.phases().enter(Phase::all_reduce);
      return_changes(changes_.last(words.size()), own_rows(mine_.all().row(0), words));
    }
    std::vector<std::int64_t> gains = changes_.totals();
    ranks_.sum(gains);
    std::ranges::transform(totals_, gains, totals_.begin(), std::plus());
    mine_.set_totals(totals_);
  }

  CountRows own_rows(std::int32_t* all, Range words) const {
    const Range rows = owned_.rows_of(words);
    return {all + rows.first * length_, rows.size(), length_};
  }
  CountRows rows_of_owner(int owner, const WordCounts& block) const {
    return {block.row(std::min<Index>(owner, block.terms)), ceil_div(block.terms - owner, owned_.owners),
            length_, length_ * owned_.owners};
  }

  /// An all-gather, into `memory`.
  void lend(const CountRows& mine, const WordCounts& block, Buffer<CountCell>& memory,
            std::vector<Loan>& loans) {
    kernels_->list(mine, listed_.view().data, sizes_.view().data);
    Index size = 0;
    device_.read(&size, sizes_.view().data, sizeof size);
    const std::vector<View<CountCell>> arrived =
        send([&](int /*to*/) { return listed_.view().slice(0, size); }, ranks_.from_each(size), memory);
    for (int owner = 0; owner < owned_.owners; ++owner)
      loans.push_back({arrived[owner], rows_of_owner(owner, block)});
  }

  /// A reduce-scatter.
  void return_changes(const WordCounts& block, const CountRows& mine) {
    const auto room_of = [&](int owner) {
      return listed_.view().data + owner * (block_ / owned_.owners) * length_;
    };
    for (int owner = 0; owner < owned_.owners; ++owner)
      kernels_->list(rows_of_owner(owner, block), room_of(owner), sizes_.view().data + owner);
    const std::vector<std::int64_t> sizes = sizes_.to_host();
    const auto cells_for = [&](int owner) { return View<CountCell>{room_of(owner), {sizes[owner]}}; };
    for (int owner = 0; owner < owned_.owners; ++owner)
      kernels_->add(cells_for(owner), -1, rows_of_owner(owner, block));
    send(cells_for, ranks_.trade(sizes), returned_);
    kernels_->add(returned_.view(), 1, mine);
  }

  /// Returns what each rank had for this one.
  std::vector<View<CountCell>> send(const std::function<View<CountCell>(int to)>& cells_for,
                                    const std::vector<std::int64_t>& arriving, Buffer<CountCell>& memory) {
    CountCell* next = memory.resize(std::reduce(arriving.begin(), arriving.end())).data;
    std::vector<View<CountCell>> arrived;
    std::vector<Parcel> parcels;
    arrived.reserve(arriving.size());
    parcels.reserve(arriving.size());
    for (const Index size : arriving) arrived.push_back({std::exchange(next, next + size), {size}});
    for (int distance = 0; distance < ranks_.size(); ++distance)
      parcels.emplace_back(cells_for(ranks_.neighbour(distance)), arrived[ranks_.neighbour(-distance)],
                           distance);
    runtime_.collective().shift(parcels);
    bytes_received_ += static_cast<Index>(memory.view().bytes() - arrived[ranks_.rank()].bytes());
    return arrived;
  }

  OwnedWords owned_;
  Runtime& runtime_;
  Device& device_;
  const Ranks& ranks_;
  Index length_;
  Index block_;
  std::unique_ptr<CountKernels> kernels_;
  CountTable mine_;  // of this rank's words
  std::vector<std::int64_t> totals_;
  Index bytes_received_ = 0;

  // Of a block.
  CountTable frozen_;
  CountTable changes_;
  std::optional<CountTable> inherited_;
  Buffer<CountCell> listed_;
  Buffer<std::int64_t> sizes_;
  std::array<Buffer<CountCell>, 2> lent_;  // the counts, and what is inherited
  Buffer<CountCell> returned_;
};

}  // namespace

std::unique_ptr<ChainCounts> open_chain_counts(const OwnedWords& owned, Index topics, Runtime& runtime) {
  if (owned.owners == 1) return std::make_unique<ReplicatedChainCounts>(owned.terms, topics, runtime);
  return std::make_unique<ShardedChainCounts>(owned, topics, runtime);
}

}  // namespace infogeo::topics
