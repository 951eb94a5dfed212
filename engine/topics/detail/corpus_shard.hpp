#pragma once

#include <array>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "engine/io/background.hpp"
#include "engine/runtime/runtime.hpp"
#include "engine/svi/schedule.hpp"
#include "engine/svi/striped_order.hpp"
#include "engine/topics/detail/corpus_block.hpp"
#include "engine/topics/detail/corpus_sketch.hpp"

namespace infogeo::topics {

/// The stripes of a corpus that belong to this rank. It reads no others.
class CorpusShard {
 public:
  enum class Home { gpu, host, file };

  /// Collective: the ranks check and fingerprint their stripes, and keep them where `resident` says. A GPU
  /// takes them only if it has room for `reserved_bytes` besides.
  CorpusShard(const Corpus& corpus, Runtime& runtime, const std::string& resident, Index reserved_bytes);

  Home home() const { return home_; }
  std::string home_name() const { return std::array{"gpu", "host", "file"}[static_cast<int>(home_)]; }

  /// Of the whole corpus, however it is split.
  const CorpusSize& size() const { return size_; }
  const CorpusSketch& sketch() const { return sketch_; }

  /// This rank's documents of a batch, valid until the next call. They lie in the GPU's memory if that is the
  /// shard's home. If the file is, a thread then reads the block that each stripe needs next.
  const std::vector<Document>& documents_in(const Minibatch& batch);

  Index documents_read() const { return documents_read_; }
  /// The blocks that a batch needed before they had been asked for.
  Index blocks_not_foreseen() const { return blocks_not_foreseen_; }

 private:
  using BlockPointer = std::shared_ptr<const CorpusBlock>;

  struct Stripe {
    Index number;
    BlockPointer current;
    Range next;
    std::future<BlockPointer> next_block;
  };

  Home choose_home(Runtime& runtime, const std::string& resident, Index reserved_bytes) const;
  void survey(Runtime& runtime);
  void request(Stripe& stripe, Range documents);
  void move_on(Stripe& stripe, Range documents);

  const Corpus& corpus_;
  StripedOrder order_;
  std::vector<Stripe> stripes_;  // in the file's order
  Home home_ = Home::file;
  std::vector<BlockPointer> replaced_;  // the current batch may still point into them
  std::vector<Document> batch_;
  CorpusSize size_;
  CorpusSketch sketch_;
  Index documents_read_ = 0;
  Index blocks_not_foreseen_ = 0;
  Background reader_;
};

}  // namespace infogeo::topics
