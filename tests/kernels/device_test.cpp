#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "kernels/ceilings.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/documents.hpp"
#include "tests/kernels/backend.hpp"

namespace infogeo::test {
namespace {

class DeviceTest : public Backend {
 protected:
  template <class Real>
  void expect_repeated_multiply_add(int rounds) {
    std::vector<Real> values(3 * CeilingKernels::granule);
    std::iota(values.begin(), values.end(), 0);
    const Buffer<Real> on_device(device(), values);
    device().ceilings().multiply_add(on_device.view().slice(0, 2 * CeilingKernels::granule), Real{-1},
                                     Real{3}, rounds);
    device().ceilings().multiply_add(on_device.view(), Real{1}, Real{2}, rounds);
    for (Index i = 0; i < std::ssize(values); ++i)
      values[i] =
          (i < 2 * CeilingKernels::granule && rounds % 2 == 1 ? 3 - values[i] : values[i]) + 2 * rounds;
    EXPECT_EQ(on_device.to_host(), values);
  }

  /// Several batches in a row, each read by queued work alone, so that a slot that is reused early shows.
  void expect_packed_batches(Index terms) {
    HostPacker packer(device(), terms, 2);
    std::mt19937 random(terms);
    std::vector<std::int32_t> shard(4000);  // words, then counts
    for (int i = 0; i < 2000; ++i) {
      shard[i] = static_cast<std::int32_t>(i % 7 == 0 ? terms - 1 : random() % terms);
      shard[2000 + i] = static_cast<std::int32_t>(random() % INT32_MAX);
    }

    std::vector<std::int32_t> expected;
    const Buffer<std::int32_t> arrived(device(), 160000);
    const auto keep = [&](View<const std::int32_t> packed, const std::vector<std::int32_t>& wanted) {
      ASSERT_EQ(packed.size(), std::ssize(wanted));
      device().copy(arrived.view().data + expected.size(), packed.data, packed.bytes());
      expected.insert(expected.end(), wanted.begin(), wanted.end());
    };
    for (const int count : {17, 16, 0, 1, 15, 15, 2, 2, 2, 150, 1030, 3}) {
      std::vector<Document> documents;
      std::vector<Index> offsets = {0};
      std::vector<std::int32_t> words;
      std::vector<std::int32_t> counts;
      std::vector<std::uint64_t> marks(ceil_div(terms, 64));
      std::vector<std::uint64_t> head_marks(head_of_batch(count) > 0 ? marks.size() : 0);
      for (int d = 0; d < count; ++d) {
        const std::size_t length = std::array{33, 0, 1, 31, 32, 100}[d % 6];
        const std::size_t start = random() % 1900;
        documents.push_back({{&shard[start], length}, {&shard[2000 + start], length}});
        words.insert(words.end(), &shard[start], &shard[start + length]);
        counts.insert(counts.end(), &shard[2000 + start], &shard[2000 + start + length]);
        offsets.push_back(std::ssize(words));
      }
      for (const std::int32_t word : words) marks[word / 64] |= std::uint64_t{1} << (word % 64);
      for (Index i = 0; i < offsets[head_of_batch(count)]; ++i)
        head_marks[words[i] / 64] |= std::uint64_t{1} << (words[i] % 64);

      const PackedBatch batch = packer.pack(documents);
      EXPECT_EQ(std::vector(batch.head_marks.begin(), batch.head_marks.end()), head_marks);
      EXPECT_EQ(batch.tokens, std::accumulate(counts.begin(), counts.end(), Index{0}));
      EXPECT_EQ(std::vector(batch.word_marks.begin(), batch.word_marks.end()), marks);
      EXPECT_EQ(std::vector(batch.documents.host_offsets, batch.documents.host_offsets + count + 1), offsets);
      keep(batch.documents.words, words);
      keep(batch.documents.counts, counts);
      const auto* halves = reinterpret_cast<const std::int32_t*>(offsets.data());
      keep({reinterpret_cast<const std::int32_t*>(batch.documents.offsets.data),
            {2 * batch.documents.offsets.size()}},
           {halves, halves + 2 * offsets.size()});
    }
    std::vector<std::int32_t> found = arrived.to_host();
    found.resize(expected.size());
    EXPECT_EQ(found, expected);
  }
};

TEST_P(DeviceTest, UploadsArriveIntactWhileTheHostRunsAhead) {
  Upload<std::int32_t> upload(device());
  std::vector<std::int32_t> expected;
  const Buffer<std::int32_t> arrived(device(), 20000);
  for (const Index size : {10, 10, 0, 10, 10, 10, 10, 500, 3, 3, 3, 9000, 10, 10, 10, 10}) {
    const std::span<std::int32_t> staged = upload.stage(size);
    std::iota(staged.begin(), staged.end(), static_cast<std::int32_t>(expected.size()));
    const View<const std::int32_t> sent = upload.send();
    device().copy(arrived.view().data + expected.size(), sent.data, sent.bytes());
    expected.insert(expected.end(), staged.begin(), staged.end());
  }
  std::vector<std::int32_t> found = arrived.to_host();
  found.resize(expected.size());
  EXPECT_EQ(found, expected);
}

TEST_P(DeviceTest, BatchesArePackedFromTheHost) {
  for (const Index terms : {1, 64, 65, 8193}) {
    SCOPED_TRACE(terms);
    expect_packed_batches(terms);
  }
}

TEST_P(DeviceTest, TheCeilingKernelDoesEveryRound) {
  for (const int rounds : {1, 32, 67}) {
    expect_repeated_multiply_add<float>(rounds);
    expect_repeated_multiply_add<double>(rounds);
  }
}

TEST_P(DeviceTest, ATimelineGivesEachIntervalOnce) {
  Timeline& timeline = device().timeline();
  const Buffer<float> values(device(), std::vector<float>(CeilingKernels::granule));
  for (const std::size_t intervals : {3, 1, 5}) {
    timeline.stamp();
    for (std::size_t i = 0; i < intervals; ++i) {
      device().ceilings().multiply_add(values.view(), 1.0F, 1.0F, 100);
      timeline.stamp();
    }
    EXPECT_THAT(timeline.take_intervals(),
                testing::AllOf(testing::SizeIs(intervals), testing::Each(testing::Gt(0))));
  }
  EXPECT_THAT(timeline.take_intervals(), testing::IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(On, DeviceTest, testing::ValuesIn(Backend::all()), Backend::name);

}  // namespace
}  // namespace infogeo::test
