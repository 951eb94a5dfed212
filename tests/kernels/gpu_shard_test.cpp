#include "kernels/gpu_shard.hpp"

#include <numeric>
#include <random>

#include "kernels/core/random.hpp"
#include "kernels/cuda_module.hpp"
#include "tests/kernels/backend.hpp"

namespace infogeo::test {
namespace {

struct PlainDocuments {
  std::vector<Index> offsets{0};
  std::vector<std::int32_t> words;
  std::vector<std::int32_t> counts;

  void add(const PlainDocuments& from, Index d) {
    words.insert(words.end(), from.words.begin() + from.offsets[d], from.words.begin() + from.offsets[d + 1]);
    counts.insert(counts.end(), from.counts.begin() + from.offsets[d],
                  from.counts.begin() + from.offsets[d + 1]);
    offsets.push_back(std::ssize(words));
  }
};

class GpuShardTest : public Backend {
 protected:
  /// One document is far longer than the others, so that a batch outgrows its room.
  void fill_shard(Index terms, Index documents, EntryCode code, std::uint32_t largest_count) {
    std::mt19937 random(terms);
    all_ = {};
    for (Index d = 0; d < documents; ++d) {
      int length = d > 200 ? static_cast<int>(d % 2) : std::array{33, 0, 1, 31, 32, 70}[d % 6];
      if (d == 5) length = 3000;
      for (int i = 0; i < length; ++i) {
        all_.words.push_back(static_cast<std::int32_t>(i % 7 == 0 ? terms - 1 : random() % terms));
        all_.counts.push_back(
            static_cast<std::int32_t>(i % 5 == 0 ? largest_count : random() % largest_count));
      }
      all_.offsets.push_back(std::ssize(all_.words));
    }
    terms_ = terms;
    shard_ = dynamic_cast<Gpu&>(device()).open_shard({terms, documents, all_.offsets.back() + 9, code});
    for (Index part = 0; part < 3; ++part) {
      const Range chosen = Range{0, documents}.piece(part, 3);
      PlainDocuments piece;
      for (Index d = chosen.first; d < chosen.last; ++d) piece.add(all_, d);
      std::vector<std::uint32_t> coded(code.cells() * piece.words.size());
      ASSERT_TRUE(code.encode({piece.words, piece.counts}, coded.data()));
      shard_->append(piece.offsets, coded.data());
    }
  }

  /// Two stripes of blocks of up to 40, the last block first.
  void begin_epoch(std::uint32_t epoch) {
    const Index documents = std::ssize(all_.offsets) - 1;
    order_.resize(documents);
    std::vector<ShuffledBlock> blocks;
    for (const Range stripe : {Range{0, (documents + 1) / 2}, Range{(documents + 1) / 2, documents}}) {
      Index place = stripe.first == 0 ? 0 : 1;
      for (Index last = stripe.last; last > stripe.first; last -= 40) {
        std::vector<std::int32_t> members(std::min<Index>(40, last - stripe.first));
        const auto first = static_cast<std::int32_t>(last - std::ssize(members));
        blocks.push_back({1000 + first, first, static_cast<std::int32_t>(members.size()), place});
        std::iota(members.begin(), members.end(), first);
        shuffle(members, Random(7, RandomUse::order_in_block, 1000 + first, epoch));
        for (const std::int32_t d : members) order_[std::exchange(place, place + 2)] = d;
      }
    }
    shard_->shuffle({blocks, 2, 7, epoch});
  }

  /// Queued work alone reads the batches, so that a slot that is reused early shows.
  void expect_batches(const std::vector<Range>& batches) {
    std::vector<std::int32_t> expected;
    const Buffer<std::int32_t> arrived(device(), 600000);
    const auto keep = [&]<class T>(View<const T> packed, const std::vector<T>& wanted) {
      ASSERT_EQ(packed.size(), std::ssize(wanted));
      device().copy(arrived.view().data + expected.size(), packed.data, packed.bytes());
      const auto* cells = reinterpret_cast<const std::int32_t*>(wanted.data());
      expected.insert(expected.end(), cells, cells + packed.bytes() / 4);
    };
    for (const Range places : batches) {
      PlainDocuments wanted;
      for (Index place = places.first; place < places.last; ++place) wanted.add(all_, order_[place]);
      std::vector<std::uint64_t> marks(ceil_div(terms_, 64));
      for (const std::int32_t word : wanted.words) marks[word / 64] |= std::uint64_t{1} << (word % 64);
      const Index head = head_of_batch(places.size());
      std::vector<std::uint64_t> head_marks(head > 0 ? marks.size() : 0);
      for (const std::int32_t word : std::span(wanted.words).first(wanted.offsets[head]))
        head_marks[word / 64] |= std::uint64_t{1} << (word % 64);

      shard_->start(places);
      const PackedBatch batch = shard_->finish();
      EXPECT_EQ(std::vector(batch.head_marks.begin(), batch.head_marks.end()), head_marks);
      EXPECT_EQ(batch.tokens, std::accumulate(wanted.counts.begin(), wanted.counts.end(), Index{0}));
      EXPECT_EQ(std::vector(batch.word_marks.begin(), batch.word_marks.end()), marks);
      keep(batch.documents.offsets, wanted.offsets);
      keep(batch.documents.words, wanted.words);
      keep(batch.documents.counts, wanted.counts);
    }
    std::vector<std::int32_t> found = arrived.to_host();
    found.resize(expected.size());
    EXPECT_TRUE(found == expected);
  }

 private:
  Index terms_ = 0;
  PlainDocuments all_;
  std::vector<std::int32_t> order_;
  std::unique_ptr<GpuShard> shard_;
};

TEST_P(GpuShardTest, BatchesAreThoseOfTheHostsShuffle) {
  for (const auto& [terms, code, largest] : {std::tuple(1, EntryCode::narrow(1), INT32_MAX),
                                             {64, EntryCode::narrow(64), (1 << 26) - 1},
                                             {8193, EntryCode::narrow(8193), (1 << 18) - 1},
                                             {65, EntryCode::wide(), INT32_MAX}}) {
    SCOPED_TRACE(terms);
    fill_shard(terms, 161, code, largest);
    for (const std::uint32_t epoch : {0, 3}) {
      begin_epoch(epoch);
      expect_batches(
          {{0, 17}, {17, 33}, {33, 33}, {33, 34}, {34, 80}, {80, 120}, {120, 161}, {161, 161}, {0, 161}});
    }
  }
}

TEST_P(GpuShardTest, AShardMayBeEmptyOrHaveLongRuns) {
  for (const Index documents : {0, 1, 32, 4096 * 32 + 5}) {
    fill_shard(100, documents, EntryCode::narrow(100), 9);
    begin_epoch(1);
    expect_batches({{0, std::min<Index>(documents, 70)}, {std::max<Index>(documents - 2200, 0), documents}});
  }
}

INSTANTIATE_TEST_SUITE_P(On, GpuShardTest, testing::Values("cuda"), Backend::name);

TEST(EntryCode, ACountThatWouldLoseABitIsRefused) {
  const std::vector<std::int32_t> words{0, 99999, 5};
  std::vector<std::uint32_t> coded(6);
  EXPECT_TRUE(EntryCode::narrow(100000).encode({words, std::vector{1, 32767, 1}}, coded.data()));
  EXPECT_FALSE(EntryCode::narrow(100000).encode({words, std::vector{1, 32768, 1}}, coded.data()));
  EXPECT_TRUE(EntryCode::wide().encode({words, std::vector{1, 32768, 1}}, coded.data()));
}

}  // namespace
}  // namespace infogeo::test
