// Graphs: the emulator's capture, and the cache that replays them.

#include "kernels/cuda/graph_cache.cuh"
#include "kernels/cuda/streams.cuh"
#include "tests/emulator/tests/fixture.hpp"

namespace infogeo::emulator::test {
namespace {

class EmulatedGraphs : public Emulator {
 protected:
  /// One stream writes 7 and another copies it. Bug: the second does not wait.
  int hand_over(Version version) {
    const View<int> produced = allocate(1);
    const View<int> consumed = allocate(1);
    const cuda::Graph graph(stream, [&] {
      sides.fork();
      cudaStream_t producer = sides.next();
      cuda::launch("produce", fill, {1, 1, 0, producer}, produced, 7);
      cuda::launch("consume", copy, {1, 1, 0, version == Version::correct ? producer : sides.next()},
                   produced, consumed);
      sides.join();
    });
    EXPECT_THAT(download(produced, stream), ElementsAre(poisoned));
    graph.launch(stream);
    return download(consumed, stream)[0];
  }

  void expect_refusal(const auto& enqueue) {
    EXPECT_TRUE(cuda::Graph(stream, enqueue).is_empty());
    run(fill, {1, 1, 0, stream}, cell, 5);  // the capture has ended
    EXPECT_THAT(download(cell, stream), ElementsAre(5));
  }

  /// Through the cache.
  int store(int value) {
    cache.run(value, [&] { cuda::launch("store", fill, {1, 1, 0, stream}, cell, value); });
    return download(cell, stream)[0];
  }

  cudaStream_t stream = new_stream();
  cuda::SideStreams sides{stream, 2};
  cuda::GraphCache<int> cache{stream, 64};
  View<int> cell = allocate(1);
};

TEST_F(EmulatedGraphs, MissingDependencyChangesTheResult) {
  EXPECT_EQ(hand_over(Version::correct), 7);
  EXPECT_EQ(hand_over(Version::buggy), poisoned);
}

TEST_F(EmulatedGraphs, WhatAGraphCannotRepeatIsRefused) {
  expect_refusal([&] { ok(cudaStreamSynchronize(stream)); });
  expect_refusal([&] { allocate(1); });
  cuda::Event earlier;
  earlier.record(stream);
  expect_refusal([&] { earlier.hold_back(stream); });
  expect_refusal([&] {
    sides.fork();
    cuda::launch("store", fill, {1, 1, 0, sides.next()}, cell, 1);
  });
}

TEST_F(EmulatedGraphs, TheCacheReplaysWhatComesAgain) {
  for (const int value : {1, 2, 1, 2, 3, 1, 2, 1}) EXPECT_EQ(store(value), value);
  EXPECT_EQ(counters().launches, 3);
  EXPECT_EQ(counters().graphs_built, 2);
  EXPECT_EQ(counters().graph_launches, 5);
}

TEST_F(EmulatedGraphs, TheCacheLaunchesWhatItCannotCapture) {
  for (int value = 0; value < 3; ++value) {
    cache.run(0, [&] { run(fill, {1, 1, 0, stream}, cell, value); });
    EXPECT_THAT(download(cell, stream), ElementsAre(value));
  }
  EXPECT_EQ(counters().launches, 3);
}

TEST_F(EmulatedGraphs, TheCacheForgetsWhatWasUsedLongestAgo) {
  for (const int value : {0, 0, 1, 1}) store(value);
  for (int value = 2; value < 100; ++value) {
    EXPECT_EQ(store(value), value);
    EXPECT_EQ(store(1), 1);
  }
  EXPECT_EQ(counters().graphs_built, 2);
  reset_counters();
  EXPECT_EQ(store(0), 0);
  EXPECT_EQ(counters().launches, 1);
}

}  // namespace
}  // namespace infogeo::emulator::test
