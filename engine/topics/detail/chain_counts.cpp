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

  void resample(TopicSampler& sampler, Sweep sweep, bool is_blind) override {
    if (is_blind && !none_) none_.emplace(runtime_.device(), *kernels_, all_.terms, all_.topics);
    if (!is_blind) none_.reset();
    sweep.own = mine_.all();
    const bool is_alone = runtime_.ranks().size() == 1;
    const auto draw_parts = [&] {
      for (int part = 0; part < sweep_parts; ++part) {
        runtime_.phases().enter(Phase::compute);
        sweep.frozen = is_blind ? none_->all() : all_;
        sampler.resample(part, sweep);
        if (!is_alone) runtime_.phases().enter(Phase::all_reduce);
        sum_up();
      }
    };
    is_alone ? sampler.as_one_step(draw_parts) : draw_parts();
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
        sizes_(device_, owned.owners + 2),
        found_(device_),
        returned_(device_),
        lenders_{Lender(device_), Lender(device_)} {
    runtime.collective().connect_pairs();
  }

  void count(TopicSampler& sampler) override {
    mine_.clear();
    std::ranges::fill(totals_, 0);
    for (Lender& lender : lenders_) lender.rows = nullptr;
    change([&](Range words, const WordCounts& changes) { sampler.count(changes, words.first); });
  }

  void resample(TopicSampler& sampler, Sweep sweep, bool is_blind) override {
    const Topics prior = sweep.prior;
    lenders_[0].rows = is_blind ? nullptr : mine_.all().row(0);
    lenders_[0].block = &frozen_;
    if (prior.inherited != nullptr) {  // floats, whose bits are added to 0
      if (!inherited_) inherited_.emplace(device_, *kernels_, block_, prior.mass.extents[1]);
      lenders_[1].rows = reinterpret_cast<std::int32_t*>(const_cast<float*>(prior.inherited));
      lenders_[1].block = &*inherited_;
    }
    for (int part = 0; part < sweep_parts; ++part) {
      frozen_.set_totals(is_blind ? std::vector<std::int64_t>(totals_.size()) : totals_);
      change([&](Range words, const WordCounts& changes) {
        sweep.first_word = words.first;
        sweep.frozen = frozen_.last(words.size());
        sweep.own = changes;
        if (prior.word_eta != nullptr) sweep.prior.word_eta = prior.word_eta + words.first;
        if (inherited_)
          sweep.prior.inherited = reinterpret_cast<const float*>(inherited_->last(words.size()).memory);
        sampler.resample(part, sweep);
      });
    }
  }

  WordCounts owned() const override { return mine_.all(); }
  Index bytes_received() const override { return bytes_received_; }

 private:
  /// What all owners have lent of a block.
  struct Loan {
    Buffer<CountCell> memory;
    std::vector<View<CountCell>> by_owner;
  };
  /// A table whose blocks all ranks need.
  struct Lender {
    explicit Lender(Device& device)
        : listed(device), loans{{{Buffer<CountCell>(device)}, {Buffer<CountCell>(device)}}} {}

    std::int32_t* rows = nullptr;  // this rank's, or null if nothing is lent
    const CountTable* block = nullptr;
    Buffer<CountCell> listed;
    std::array<Loan, 2> loans;  // of even and odd blocks
  };

  /// A multiple of the owners. A CPU's block stays in its cache. A GPU parks every document once for each.
  Index words_in_block() const {
    const Index cells = environment_integer("INFOGEO_WEIGHT_CELLS")
                            .value_or(device_.is_host() ? Index{runtime_.threads()} << 18 : Index{1} << 25);
    const Index agreed = std::ranges::min(ranks_.from_each(cells));  // a launcher need not pass it on
    return round_up(std::clamp<Index>(agreed / length_, 1, owned_.terms), owned_.owners);
  }

  /// Empty before the first block and after the last.
  Range words_of(Index block) const {
    return {std::clamp<Index>(block * block_, 0, owned_.terms),
            std::clamp<Index>((block + 1) * block_, 0, owned_.terms)};
  }

  /// `work` puts this rank's changes to a block's counts in a table. Meanwhile the next block's counts come
  /// from their owners, and the last block's changes go to them.
  void change(const std::function<void(Range words, const WordCounts& changes)>& work) {
    changes_.set_totals(std::vector<std::int64_t>(totals_.size()));
    for (Index block = -1; block <= ceil_div(owned_.terms, block_); ++block) {
      runtime_.phases().enter(Phase::all_reduce);
      runtime_.collective().shift(parcels_beside(block), [&] {
        const Range words = words_of(block);
        if (words.size() == 0) return;
        runtime_.phases().enter(Phase::compute);
        add_loans(block, 1);
        work(words, changes_.last(words.size()));
        add_loans(block, -1);
        runtime_.phases().enter(Phase::all_reduce);
      });
      kernels_->add(returned_.view(), 1, own_rows(mine_.all().row(0), words_of(block - 1)));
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

  void add_loans(Index block, int sign) {
    for (const Lender& lender : lenders_) {
      for (int owner = 0; lender.rows != nullptr && owner < owned_.owners; ++owner)
        kernels_->add(lender.loans[block % 2].by_owner[owner], sign,
                      rows_of_owner(owner, lender.block->last(words_of(block).size())));
    }
  }

  /// A reduce-scatter of the changes of the block before, and an all-gather of the counts of the one after.
  /// This is where a block waits for the device.
  std::vector<Parcel> parcels_beside(Index block) {
    const int owners = owned_.owners;
    const Index room = block_ / owners * length_;
    const WordCounts changes = changes_.last(words_of(block - 1).size());
    std::int64_t* counters = sizes_.view().data;
    for (int owner = 0; owner < owners; ++owner)
      kernels_->list(rows_of_owner(owner, changes), listed_.view().data + owner * room, counters++);
    for (Lender& lender : lenders_) {
      if (lender.rows != nullptr)
        kernels_->list(own_rows(lender.rows, words_of(block + 1)), lender.listed.resize_exactly(room).data,
                       counters++);
    }
    const std::span<std::int64_t> sizes = found_.resize(counters - sizes_.view().data);
    device_.read(sizes.data(), sizes_.view().data, sizes.size_bytes());

    std::vector<Parcel> parcels;
    const auto changes_for = [&](int owner) { return listed_.view().slice(owner * room, sizes[owner]); };
    for (int owner = 0; owner < owners; ++owner)
      kernels_->add(changes_for(owner), -1, rows_of_owner(owner, changes));
    post(changes_for, ranks_.trade(std::vector(sizes.begin(), sizes.begin() + owners)), returned_, parcels);
    for (auto size = sizes.begin() + owners; Lender & lender : lenders_) {
      if (lender.rows == nullptr) continue;
      const View<CountCell> cells = lender.listed.view().slice(0, *size++);
      Loan& loan = lender.loans[(block + 1) % 2];
      loan.by_owner =
          post([&](int /*to*/) { return cells; }, ranks_.from_each(cells.size()), loan.memory, parcels);
    }
    return parcels;
  }

  /// Returns where in `memory` each rank's cells for this one will be.
  std::vector<View<CountCell>> post(const std::function<View<CountCell>(int to)>& cells_for,
                                    const std::vector<std::int64_t>& arriving, Buffer<CountCell>& memory,
                                    std::vector<Parcel>& parcels) {
    CountCell* next = memory.resize(std::reduce(arriving.begin(), arriving.end())).data;
    std::vector<View<CountCell>> arrived;
    arrived.reserve(arriving.size());
    for (const Index size : arriving) arrived.push_back({std::exchange(next, next + size), {size}});
    for (int distance = 0; distance < ranks_.size(); ++distance)
      parcels.emplace_back(cells_for(ranks_.neighbour(distance)), arrived[ranks_.neighbour(-distance)],
                           distance);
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

  // These hold one block of words.
  CountTable frozen_;
  CountTable changes_;
  std::optional<CountTable> inherited_;
  Buffer<CountCell> listed_;  // the changes
  Buffer<std::int64_t> sizes_;
  HostBuffer<std::int64_t> found_;
  Buffer<CountCell> returned_;
  std::array<Lender, 2> lenders_;  // of the counts, and of what is inherited
};

}  // namespace

std::unique_ptr<ChainCounts> open_chain_counts(const OwnedWords& owned, Index topics, Runtime& runtime) {
  if (owned.owners == 1) return std::make_unique<ReplicatedChainCounts>(owned.terms, topics, runtime);
  return std::make_unique<ShardedChainCounts>(owned, topics, runtime);
}

}  // namespace infogeo::topics
