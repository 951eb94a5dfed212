#pragma once

#include "engine/corpus/corpus.hpp"
#include "engine/io/hdf5.hpp"
#include "kernels/topic_tables.hpp"

namespace infogeo::topics {

/// What the steps so far have made of the topics: how much is left of the random start, how many documents
/// the rest is worth, and when it is ripe for a review. It spans all parts of a stream.
class Ageing {
 public:
  /// The topics stand for `total_documents` like the corpus's, or else for those that they have been given.
  Ageing(const CorpusSize& corpus, std::optional<Index> total_documents, Index topics, bool starts_at_random);

  /// For a sampled model: as if one pass in such batches had given all its documents equal weight.
  static Ageing after_one_pass(const Hdf5File& model, Index topics, Index terms, Index batch);

  void advance(double rate, Index batch);
  /// Returns the factor by which `documents` grows.
  double add_part(const CorpusSize& part, std::optional<Index> total_documents);

  /// After `restore` from a model of fewer words: the new ones get as much of the start as the others have.
  void add_words_to(Index old_terms) {
    start_weight_ *= static_cast<double>(terms_) / static_cast<double>(old_terms);
  }

  /// The members, as the attributes of a model's /state.
  Attributes attributes() const;
  void restore(const Hdf5File& file);

  Index documents() const { return documents_; }
  double tokens() const { return tokens_; }
  Index steps() const { return steps_; }
  /// The start's weight in the mass, from 1 down.
  double kept() const { return kept_; }
  /// The mean mass of a word in a topic at the start.
  double start_level() const { return start_weight_ / static_cast<double>(topics_ * terms_); }
  /// How much of the topics' mass is what is left of the start.
  double share_of_start() const;
  /// Turns mass, which stands for the whole corpus, into counts of the documents that it is worth.
  double counts_per_mass() const;
  /// How to read counts from a table's mass, which stands for `decay` times as much.
  CountRule count_rule(double decay) const {
    return {kept_ * start_level() / decay, decay * counts_per_mass()};
  }
  /// A review is due after a few of the steps, which come ever further apart.
  bool review_is_due() const { return steps_ == review_step_; }

 private:
  /// Calls `visit(attribute, member)` for each that is stored.
  static void for_each_member(auto& ageing, const auto& visit);

  Index terms_;
  Index topics_;
  Index given_;
  Index documents_;
  double tokens_;
  double start_weight_;
  Index steps_ = 0;
  Index fitted_ = 0;
  double kept_ = 1;
  double variance_ = 0;  // the sum over batches of weight^2 / documents
  Index review_step_ = -1;
  Index review_gap_ = 10;
};

}  // namespace infogeo::topics
