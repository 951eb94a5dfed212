// What runs beside the steps: reading ahead, and writing checkpoints.

#include <atomic>
#include <set>
#include <thread>

#include "engine/runtime/run_loop.hpp"
#include "engine/topics/detail/corpus_shard.hpp"
#include "tests/support/scratch.hpp"

namespace infogeo::test {
namespace {

bool comes_true(const std::function<bool()>& condition) {
  for (const Stopwatch waited; !condition(); std::this_thread::yield()) {
    if (waited.seconds() > 60) return false;
  }
  return true;
}

/// Document d is the word d. It claims to be long, so that a block holds two documents.
class NumberedCorpus final : public Corpus {
 public:
  const std::string& name() const override { return name_; }
  Index documents() const override { return 6 * 1024; }
  Index terms() const override { return documents(); }
  std::vector<std::string> vocabulary() const override { return {}; }
  Attributes attributes() const override { return {}; }
  Index entries_in(Index first, Index last) const override { return 8000 * (last - first); }

  DocumentSet read(Index first, Index last) const override {
    DocumentSet set;
    for (Index d = first; d < last; ++d) {
      set.add_entry(static_cast<std::int32_t>(d), 1);
      set.end_document();
    }
    ++reads;
    return set;
  }

  mutable std::atomic<Index> reads = 0;

 private:
  std::string name_;
};

class Overlap : public InScratchFolder {
 protected:
  Ranks ranks;
  Runtime runtime{ranks, {DeviceChoice::cpu, 1, 0, true}};
};

TEST_F(Overlap, EachBlockIsReadBeforeItsBatchAsksForIt) {
  const NumberedCorpus corpus;
  topics::CorpusShard shard(corpus, runtime, topics::Resident::no, 0);
  StripedOrder order(corpus.documents(), 2, 0);
  const Schedule schedule({700, 3}, corpus.documents());
  corpus.reads = 0;
  for (Index step = 0; step < schedule.last_step(); ++step) {
    const Minibatch batch = schedule.minibatch(step);
    std::multiset<Index> expected;
    std::multiset<Index> found;
    for (Index position = batch.positions.first; position < batch.positions.last; ++position)
      expected.insert(order.at(batch.epoch, position).item);
    shard.load(batch);
    const Documents loaded = shard.take_loaded().documents;
    for (Index d = 0; d < loaded.size(); ++d) found.insert(loaded.words[loaded.offsets[d]]);
    ASSERT_EQ(found, expected);
    // With no further call, each stripe's second block follows its first.
    ASSERT_TRUE(step > 0 || comes_true([&] { return corpus.reads == 2 * batch.positions.size(); }));
  }
  EXPECT_EQ(shard.blocks_not_foreseen(), 1024);  // each stripe's first
  EXPECT_LE(corpus.reads, 1024 * (3 * 3 + 1));
}

/// Its first checkpoint cannot be written until it has made 50 more steps.
class SlowToSave final : public Job {
 public:
  explicit SlowToSave(const Ranks& ranks) : ranks_(ranks) {}

  Index steps_done() const override { return steps_; }
  Index last_step() const override { return 51; }
  std::string budget_name() const override { return "steps"; }
  std::string item_name() const override { return "steps"; }
  Index items_in(Index steps) const override { return steps; }
  void step(StopVotes& votes) override { steps_ += votes.count_with(ranks_, 1); }

  std::function<void(const OutputFile&)> snapshot(const RunStatus& /*status*/) override {
    saved.push_back(steps_);
    return [this, steps = saved.back()](const OutputFile& output) {
      EXPECT_TRUE(comes_true([this] { return steps_ == last_step(); }));
      write_file(output.draft(), std::to_string(steps));
    };
  }

  std::vector<Index> saved;

 private:
  const Ranks& ranks_;
  std::atomic<Index> steps_ = 0;
};

TEST_F(Overlap, StepsGoOnWhileACheckpointIsWritten) {
  infogeo::Run run(runtime, {.output = {"state"}, .checkpoint_every = 0}, {});
  SlowToSave job(ranks);
  EXPECT_TRUE(run.finish(job).status.complete);
  EXPECT_THAT(job.saved, testing::ElementsAre(1, 51));
  EXPECT_EQ(read_file("state"), "51");
}

}  // namespace
}  // namespace infogeo::test
