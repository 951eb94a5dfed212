#pragma once

#include <array>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/io/background.hpp"
#include "engine/runtime/runtime.hpp"
#include "engine/svi/schedule.hpp"
#include "engine/svi/striped_order.hpp"
#include "engine/topics/detail/corpus_survey.hpp"
#include "engine/topics/training.hpp"
#include "kernels/gpu_shard.hpp"

namespace infogeo::topics {

/// The stripes of a corpus that belong to this rank. It reads no others.
class CorpusShard {
 public:
  enum class Home { gpu, host, file };

  /// Collective: the ranks check and fingerprint their stripes, and keep them where `resident` says. A GPU
  /// takes them only if it has room for `reserved_bytes` besides.
  CorpusShard(const Corpus& corpus, Runtime& runtime, Resident resident, Index reserved_bytes);

  Home home() const { return home_; }
  std::string home_name() const { return std::array{"gpu", "host", "file"}[static_cast<int>(home_)]; }

  /// The size of the whole corpus, however it is split.
  const CorpusSize& size() const { return size_; }
  const CorpusSketch& sketch() const { return sketch_; }

  /// Starts to pack this rank's documents of a batch on the device. The kernels that read the batch before
  /// must have been queued. If the file is the home, a thread then reads the block that each stripe needs
  /// next.
  void load(const Minibatch& batch);
  /// Starts to pack some of the documents that `load` last took.
  void load_part(Range part);
  /// Waits for the packing alone.
  PackedBatch take_loaded() { return on_gpu_ ? on_gpu_->finish() : packed_; }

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

  /// Stripes that are read together, or a piece of them.
  struct Reading {
    Range documents;
    std::span<Stripe> stripes;
  };

  void settle(Runtime& runtime, Resident resident, Index gpu_room);
  std::vector<Reading> plan_readings();
  /// With a `code`, it fills `on_gpu_`, and gives up if a count does not fit.
  bool survey(Runtime& runtime, const std::optional<EntryCode>& code);
  void shuffle_on_gpu(Index epoch);
  void list_documents(const Minibatch& batch);
  void request(Stripe& stripe, Range documents);
  void move_on(Stripe& stripe, Range documents);

  const Corpus& corpus_;
  const Ranks& ranks_;
  std::uint64_t seed_;
  StripedOrder order_;
  std::vector<Stripe> stripes_;  // in the file's order
  Home home_ = Home::file;

  std::unique_ptr<GpuShard> on_gpu_;
  std::optional<Index> shuffled_epoch_;
  Index first_place_ = 0;  // of the loaded batch

  std::vector<BlockPointer> replaced_;  // the loaded batch may still point into them
  std::vector<Document> batch_;
  HostPacker packer_;
  PackedBatch packed_{};

  CorpusSize size_;
  CorpusSketch sketch_;
  Index documents_read_ = 0;
  Index blocks_not_foreseen_ = 0;
  Background reader_;
};

}  // namespace infogeo::topics
