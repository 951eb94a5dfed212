#include "engine/topics/detail/corpus_shard.hpp"

#include <algorithm>
#include <array>

#include "engine/io/hdf5.hpp"
#include "engine/io/ordered_tasks.hpp"
#include "engine/runtime/progress.hpp"

namespace infogeo::topics {
namespace {

// Two of the file's chunks: a read costs at most half as much again as its documents.
constexpr Index entries_per_block = 16384;
constexpr Index entries_per_survey_read = Index{1} << 20;
constexpr Index most_bytes_kept_on_host = Index{1} << 29;
// HDF5 reads for one thread at a time, and the checks take about as long again.
constexpr int most_survey_threads = 3;

}  // namespace

CorpusShard::CorpusShard(const Corpus& corpus, Runtime& runtime, const std::string& resident,
                         Index reserved_bytes)
    : corpus_(corpus),
      order_(corpus.documents(), corpus.documents_holding(entries_per_block), runtime.seed()) {
  const Ranks& ranks = runtime.ranks();
  for (Index stripe = ranks.rank(); stripe < order_.stripes(); stripe += ranks.size())
    stripes_.push_back({stripe});
  std::ranges::sort(stripes_, {},
                    [this](const Stripe& stripe) { return order_.items_of(stripe.number).first; });
  // Before any rank fills a GPU that another shares.
  ranks.on_each([&] { home_ = choose_home(runtime, resident, reserved_bytes); });
  ranks.on_each([&] { survey(runtime); });

  std::array sums = {size_.documents, size_.nonzeros, size_.tokens, size_.empty_documents};
  ranks.sum(sums);
  size_ = {sums[0], corpus.terms(), sums[1], corpus.tokens_in(sums[2]), sums[3]};
  sketch_.finish(ranks, corpus.count_unit());
}

CorpusShard::Home CorpusShard::choose_home(Runtime& runtime, const std::string& resident,
                                           Index reserved_bytes) const {
  if (resident == "no") return Home::file;
  Index bytes = 0;
  for (const Stripe& stripe : stripes_) {
    const Range documents = order_.items_of(stripe.number);
    bytes += 8 * (corpus_.entries_in(documents.first, documents.last) + documents.size());
  }
  // A GPU rounds each large allocation up to 2 MiB.
  const Index rounding = std::min(bytes, std::ssize(stripes_) << 21U);
  if (resident != "host" && bytes + rounding + reserved_bytes < runtime.free_gpu_bytes()) return Home::gpu;
  return resident != "auto" || bytes <= most_bytes_kept_on_host ? Home::host : Home::file;
}

// Threads read and check the blocks, while this one takes them in order and uploads them.
void CorpusShard::survey(Runtime& runtime) {
  struct Surveyed {
    std::shared_ptr<CorpusBlock> block;
    std::span<Stripe> stripes;
    CorpusSize size;
    CorpusSketch::Digest digest;
  };
  Progress progress(runtime, "checking", "documents", corpus_.documents());
  OrderedTasks<Surveyed> tasks(std::min(runtime.threads(), most_survey_threads));
  const auto take = [&] {
    const Surveyed found = tasks.take();
    documents_read_ += found.size.documents;
    size_.documents += found.size.documents;
    size_.nonzeros += found.size.nonzeros;
    size_.tokens += found.size.tokens;
    size_.empty_documents += found.size.empty_documents;
    sketch_.add(found.digest);
    if (home_ == Home::gpu) found.block->move_to(runtime.device());
    if (home_ != Home::file) {
      for (Stripe& stripe : found.stripes) stripe.current = found.block;
    }
    progress.update(found.block->documents().last);
  };
  const Index piece = corpus_.documents_holding(entries_per_survey_read);
  for (std::size_t first = 0, last = 0; first < stripes_.size(); first = last) {
    Range span = order_.items_of(stripes_[first].number);
    // Neighbouring stripes are read together.
    for (last = first + 1; last < stripes_.size() && span.size() < piece; ++last) {
      const Range neighbour = order_.items_of(stripes_[last].number);
      if (neighbour.first != span.last) break;
      span.last = neighbour.last;
    }
    const Index pieces = home_ == Home::file ? ceil_div(span.size(), piece) : 1;
    for (Index part = 0; part < pieces; ++part) {
      if (tasks.is_full()) take();
      tasks.submit(
          [this, documents = span.piece(part, pieces), stripes = std::span(&stripes_[first], last - first)] {
            Surveyed found{std::make_shared<CorpusBlock>(corpus_, documents), stripes};
            for (Index d = documents.first; d < documents.last; ++d) {
              found.size.count((*found.block)[d]);
              found.digest.add((*found.block)[d], d);
            }
            return found;
          });
    }
  }
  while (tasks.size() > 0) take();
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
const std::vector<Document>& CorpusShard::documents_in(const Minibatch& batch) {
  batch_.clear();
  replaced_.clear();
  for (Stripe& stripe : stripes_) {
    for (Index position = order_.first_turn(stripe.number, batch.positions.first);
         position < batch.positions.last; position += order_.stripes()) {
      const StripedOrder::Place place = order_.at(batch.epoch, position);
      if (!stripe.current || !stripe.current->documents().contains(place.item)) move_on(stripe, place.block);
      batch_.push_back((*stripe.current)[place.item]);
    }
  }
  for (Stripe& stripe : stripes_) {
    if (home_ != Home::file || !stripe.current) continue;
    const Range next = order_.next_block(stripe.number);
    if (next != stripe.next && next != stripe.current->documents()) request(stripe, next);
  }
  return batch_;
}

}  // namespace infogeo::topics
