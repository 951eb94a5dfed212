#include "engine/topics/detail/corpus_shard.hpp"

#include <algorithm>
#include <array>
#include <deque>

#include "engine/io/background.hpp"
#include "engine/io/hdf5.hpp"
#include "engine/runtime/progress.hpp"
#include "kernels/core/host_buffer.hpp"

namespace infogeo::topics {
namespace {

// Two of the file's chunks: a read costs at most half as much again as its documents.
constexpr Index entries_per_block = 16384;
constexpr Index entries_per_survey_read = Index{1} << 20;
constexpr Index most_bytes_kept_on_host = Index{1} << 29;

}  // namespace

CorpusShard::CorpusShard(const Corpus& corpus, Runtime& runtime, Resident resident, Index reserved_bytes)
    : corpus_(corpus),
      ranks_(runtime.ranks()),
      seed_(runtime.seed()),
      order_(corpus.documents(), corpus.documents_holding(entries_per_block), seed_),
      packer_(runtime.device(), corpus.terms(), runtime.threads()) {
  for (Index stripe = ranks_.rank(); stripe < order_.stripes(); stripe += ranks_.size())
    stripes_.push_back({stripe});
  std::ranges::sort(stripes_, {},
                    [this](const Stripe& stripe) { return order_.items_of(stripe.number).first; });
  Index gpu_room = 0;
  // Before any rank fills a GPU that another shares.
  ranks_.on_each([&] {
    if (resident == Resident::automatic || resident == Resident::yes)
      gpu_room = runtime.free_gpu_bytes() - reserved_bytes;
  });
  ranks_.on_each([&] { settle(runtime, resident, gpu_room); });

  std::array sums = {size_.documents, size_.nonzeros, size_.tokens, size_.empty_documents};
  ranks_.sum(sums);
  size_ = {sums[0], corpus.terms(), sums[1], corpus.tokens_in(sums[2]), sums[3]};
  sketch_.finish(ranks_, corpus.count_unit());
}

void CorpusShard::settle(Runtime& runtime, Resident resident, Index gpu_room) {
  Index documents = 0;
  Index entries = 0;
  if (resident != Resident::no) {
    for (const Reading& reading : plan_readings()) {
      documents += reading.documents.size();
      entries += corpus_.entries_in(reading.documents.first, reading.documents.last);
    }
  }
  // Nothing says how large the counts are, but the first that is too large ends a survey.
  for (const EntryCode code : {EntryCode::narrow(corpus_.terms()), EntryCode::wide()}) {
    const ShardShape shape{corpus_.terms(), documents, entries, code};
    if (shape.bytes() >= gpu_room || documents > INT32_MAX) break;
    on_gpu_ = runtime.gpu()->open_shard(shape);
    home_ = Home::gpu;
    if (survey(runtime, code)) return;
    on_gpu_.reset();
  }
  const bool is_small = 8 * (entries + documents) <= most_bytes_kept_on_host;
  home_ =
      resident == Resident::no || (resident == Resident::automatic && !is_small) ? Home::file : Home::host;
  survey(runtime, std::nullopt);
}

std::vector<CorpusShard::Reading> CorpusShard::plan_readings() {
  std::vector<Reading> readings;
  const Index piece = corpus_.documents_holding(entries_per_survey_read);
  for (std::size_t first = 0, last = 0; first < stripes_.size(); first = last) {
    Range span = order_.items_of(stripes_[first].number);
    for (last = first + 1; last < stripes_.size() && span.size() < piece; ++last) {
      const Range neighbour = order_.items_of(stripes_[last].number);
      if (neighbour.first != span.last) break;
      span.last = neighbour.last;
    }
    const Index pieces = home_ == Home::host ? 1 : ceil_div(span.size(), piece);
    for (Index part = 0; part < pieces; ++part)
      readings.push_back({span.piece(part, pieces), {&stripes_[first], last - first}});
  }
  return readings;
}

// Threads read, check and code the blocks, while this one takes them in order and uploads them.
bool CorpusShard::survey(Runtime& runtime, const std::optional<EntryCode>& code) {
  struct Surveyed {
    std::shared_ptr<CorpusBlock> block;
    std::span<Stripe> stripes;
    const std::uint32_t* coded = nullptr;
    bool fits = true;
    CorpusSize size;
    CorpusSketch::Digest digest;
  };
  size_ = {};
  sketch_ = {};
  const std::vector<Reading> readings = plan_readings();
  const int threads = std::min(runtime.threads(), most_survey_threads);
  const Index under_way = threads == 1 ? 1 : threads + 2;
  // The threads will have the file, and pinning is slow, so the buffers get their sizes first.
  std::vector<Index> cells(under_way);
  for (Index i = 0; code && i < std::ssize(readings); ++i) {
    const auto [first, last] = readings[i].documents;
    cells[i % under_way] = std::max(cells[i % under_way], code->cells() * corpus_.entries_in(first, last));
  }
  std::deque<HostBuffer<std::uint32_t>> staging;
  for (const Index size : cells) staging.emplace_back(runtime.device()).resize(size);

  Progress progress(runtime, "checking", "documents", corpus_.documents());
  OrderedTasks<Surveyed> tasks(threads);
  for (Index taken = 0, given = 0; taken < std::ssize(readings); ++taken) {
    for (; given < std::min(taken + under_way, std::ssize(readings)); ++given) {
      tasks.submit(
          [this, code, reading = readings[given], coded = staging[given % under_way].values().data()] {
            Surveyed found{std::make_shared<CorpusBlock>(corpus_, reading.documents), reading.stripes, coded};
            const CorpusBlock& block = *found.block;
            for (Index d = block.documents.first; d < block.documents.last; ++d) {
              found.size.count(block[d]);
              found.digest.add(block[d], d);
            }
            if (code) found.fits = code->encode({block.set.words, block.set.counts}, coded);
            return found;
          });
    }
    const Surveyed found = tasks.take();
    if (!found.fits) return false;
    documents_read_ += found.size.documents;
    size_.documents += found.size.documents;
    size_.nonzeros += found.size.nonzeros;
    size_.tokens += found.size.tokens;
    size_.empty_documents += found.size.empty_documents;
    sketch_.add(found.digest);
    if (code) on_gpu_->append(found.block->set.offsets, found.coded);
    if (home_ == Home::host) {
      for (Stripe& stripe : found.stripes) stripe.current = found.block;
    }
    progress.update(found.block->documents.last);
  }
  return true;
}

void CorpusShard::load(const Minibatch& batch) {
  if (!on_gpu_) {
    list_documents(batch);
    return load_part({0, std::ssize(batch_)});
  }
  if (std::exchange(shuffled_epoch_, batch.epoch) != batch.epoch) shuffle_on_gpu(batch.epoch);
  first_place_ = order_.turns_before(batch.positions.first, ranks_.rank(), ranks_.size());
  load_part({0, order_.turns_before(batch.positions.last, ranks_.rank(), ranks_.size()) - first_place_});
}

void CorpusShard::load_part(Range part) {
  if (on_gpu_) return on_gpu_->start({first_place_ + part.first, first_place_ + part.last});
  packed_ = packer_.pack(std::span(batch_).subspan(part.first, part.size()));
}

// The places on the GPU are this rank's positions in the epoch, so its stripes take them in turn.
void CorpusShard::shuffle_on_gpu(Index epoch) {
  std::vector<ShuffledBlock> blocks;
  Index before = 0;  // the documents of the stripes so far
  for (const Stripe& stripe : stripes_) {
    const Range documents = order_.items_of(stripe.number);
    Index place = stripe.number / ranks_.size();
    for (const Range block : order_.blocks_of(stripe.number, epoch)) {
      blocks.push_back({block.first, static_cast<std::int32_t>(before + block.first - documents.first),
                        static_cast<std::int32_t>(block.size()), place});
      place += block.size() * std::ssize(stripes_);
    }
    before += documents.size();
  }
  on_gpu_->shuffle({blocks, std::ssize(stripes_), seed_, static_cast<std::uint32_t>(epoch)});
}

void CorpusShard::request(Stripe& stripe, Range documents) {
  stripe.next = documents;
  stripe.next_block = reader_.submit(
      [this, documents]() -> BlockPointer { return std::make_shared<CorpusBlock>(corpus_, documents); });
}

void CorpusShard::move_on(Stripe& stripe, Range documents) {
  if (stripe.next != documents) {
    ++blocks_not_foreseen_;
    request(stripe, documents);
  }
  replaced_.push_back(std::exchange(stripe.current, stripe.next_block.get()));
  stripe.next = {};
  documents_read_ += documents.size();
}

// A rank visits its own positions alone, since a batch grows with the number of ranks.
void CorpusShard::list_documents(const Minibatch& batch) {
  batch_.clear();
  replaced_.clear();
  for (Stripe& stripe : stripes_) {
    for (Index position = order_.first_turn(stripe.number, batch.positions.first);
         position < batch.positions.last; position += order_.stripes()) {
      const StripedOrder::Place place = order_.at(batch.epoch, position);
      if (!stripe.current || !stripe.current->documents.contains(place.item)) move_on(stripe, place.block);
      batch_.push_back((*stripe.current)[place.item]);
    }
  }
  for (Stripe& stripe : stripes_) {
    if (home_ != Home::file || !stripe.current) continue;
    const Range next = order_.next_block(stripe.number);
    if (next != stripe.next && next != stripe.current->documents) request(stripe, next);
  }
}

}  // namespace infogeo::topics
