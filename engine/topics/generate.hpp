#pragma once

#include "engine/corpus/corpus_file.hpp"
#include "engine/runtime/runtime.hpp"
#include "kernels/core/random.hpp"

namespace infogeo::topics {

struct GenerateSettings {
  Sink output;
  Index documents = 10000;
  Index terms = 7700;
  Index length = 127;
  Index topics = 100;
  double zipf = 1.2;
  double length_spread = 0;
};

constexpr Index longest_planted_document = 100'000'000;

/// Documents that are drawn as they are read. Each depends on the seed and its number alone.
class PlantedCorpus final : public Corpus {
 public:
  PlantedCorpus(GenerateSettings settings, Index seed, int threads);

  const std::string& name() const override { return name_; }
  Index documents() const override { return settings_.documents; }
  Index terms() const override { return settings_.terms; }
  std::vector<std::string> vocabulary() const override;
  Attributes attributes() const override;

  Index entries_in(Index first, Index last) const override;
  DocumentSet read(Index first, Index last) const override;

  /// The head of each topic, which is all but a sliver of its squared norm.
  void write_topics(Hdf5File& file) const;

 private:
  struct Order {
    Index start;
    Index stride;
  };

  std::int32_t word(Index topic, Index rank) const {
    return static_cast<std::int32_t>((orders_[topic].start + orders_[topic].stride * rank) % terms());
  }
  Index length_of(Index document) const;
  Index draw_rank(double uniform) const;
  std::vector<std::int32_t> draw_sorted_tokens(Index document) const;

  std::string name_ = "the generated corpus";
  GenerateSettings settings_;
  Index seed_;
  int threads_;
  std::vector<double> cumulative_;
  std::vector<Index> first_rank_of_cell_;  // where the search starts, for each of V equal cells of (0, 1)
  std::vector<Order> orders_;
};

/// Draws a corpus from LDA with alpha = 1/K. Each planted topic is Zipf's law over its own order of the
/// words. Runs on the calling rank alone.
CorpusSize generate_corpus(const GenerateSettings& settings, const Runtime& runtime);

}  // namespace infogeo::topics
