// A corpus's way onto a GPU, and the batches that come from there.

#include <cstdlib>
#include <set>

#include "engine/topics/detail/corpus_shard.hpp"
#include "tests/emulator/control.hpp"
#include "tests/support/scratch.hpp"

namespace infogeo::test {
namespace {

/// Document d is the word d. It claims to be long, so that a block holds 4 documents and a read 262.
class OneWordDocuments final : public Corpus {
 public:
  static constexpr Index size = 10000;

  explicit OneWordDocuments(std::int32_t last_count) : last_count_(last_count) {}

  const std::string& name() const override { return name_; }
  Index documents() const override { return size; }
  Index terms() const override { return size; }
  std::vector<std::string> vocabulary() const override { return {}; }
  Attributes attributes() const override { return {}; }
  Index entries_in(Index first, Index last) const override {
    return (last - first) * (last - first == size ? 4000 : 1);
  }

  DocumentSet read(Index first, Index last) const override {
    DocumentSet set;
    for (Index d = first; d < last; ++d) {
      set.add_entry(static_cast<std::int32_t>(d), d == size - 1 ? last_count_ : 1);
      set.end_document();
    }
    return set;
  }

 private:
  std::string name_;
  std::int32_t last_count_;
};

class ShardOnGpu : public InScratchFolder {
 protected:
  ShardOnGpu() { setenv("INFOGEO_CUDA_MODULE", INFOGEO_TEST_MODULES "/libinfogeo_cuda_emulated.so", 1); }

  static std::multiset<std::int32_t> words_of(topics::CorpusShard& shard, Device& device) {
    const View<const std::int32_t> packed = shard.take_loaded().documents.words;
    std::vector<std::int32_t> words(packed.size());
    device.read(words.data(), packed.data, packed.bytes());
    return {words.begin(), words.end()};
  }

  Ranks ranks;
};

TEST_F(ShardOnGpu, ItsBatchesAreThoseOfTheOrder) {
  Runtime runtime(ranks, {DeviceChoice::cuda, 3, 5, true});
  const OneWordDocuments corpus(1);
  topics::CorpusShard shard(corpus, runtime, topics::Resident::yes, 0);
  ASSERT_EQ(shard.home_name(), "gpu");
  StripedOrder order(corpus.documents(), 4, 5);
  for (const Minibatch batch :
       {Minibatch{2, {5000, 7001}}, {2, {7001, 10000}}, {3, {0, 700}}, {0, {9, 10}}}) {
    std::multiset<std::int32_t> expected;
    for (Index position = batch.positions.first; position < batch.positions.last; ++position)
      expected.insert(static_cast<std::int32_t>(order.at(batch.epoch, position).item));
    shard.load(batch);
    EXPECT_EQ(words_of(shard, runtime.device()), expected);
    std::multiset<std::int32_t> of_parts;
    for (Index part = 0; part < 2; ++part) {
      shard.load_part(Range{0, batch.positions.size()}.piece(part, 2));
      of_parts.merge(words_of(shard, runtime.device()));
    }
    EXPECT_EQ(of_parts, expected);
  }
}

TEST_F(ShardOnGpu, AnEntryTakesFourBytesUnlessACountIsTooLarge) {
  Runtime runtime(ranks, {DeviceChoice::cuda, 3, 0, true});
  constexpr Index size = OneWordDocuments::size;
  for (const auto& [count, room, home] :
       {std::tuple((1 << 18) - 1, 25, "gpu"), {1, 23, "host"}, {1 << 18, 29, "gpu"}, {1 << 18, 25, "host"}}) {
    SCOPED_TRACE(count + room);
    const OneWordDocuments corpus(count);
    topics::CorpusShard shard(corpus, runtime, topics::Resident::automatic,
                              runtime.free_gpu_bytes() - room * size);
    EXPECT_EQ(shard.home_name(), home);
    EXPECT_EQ(shard.size().tokens, size - 1 + count);
    EXPECT_EQ(shard.sketch().fingerprint(),
              topics::CorpusShard(corpus, runtime, topics::Resident::no, 0).sketch().fingerprint());
    shard.load({0, {0, size}});
    EXPECT_EQ(shard.take_loaded().tokens, size - 1 + count);
  }
}

TEST_F(ShardOnGpu, LoadingReusesAFewPinnedBuffers) {
  Runtime runtime(ranks, {DeviceChoice::cuda, 3, 0, true});
  runtime.device();
  const OneWordDocuments corpus(1);
  emulator::reset_counters();
  const topics::CorpusShard shard(corpus, runtime, topics::Resident::yes, 0);
  EXPECT_LE(emulator::counters().pinned_allocations, 8);
  EXPECT_LE(emulator::counters().device_allocations, 10);
  EXPECT_LE(emulator::counters().bytes_to_device, 13 * corpus.documents());  // an entry and an offset each
}

}  // namespace
}  // namespace infogeo::test
