#pragma once

// Seed words: a lasting prior that ties some words to each of the first topics.

#include <compare>
#include <cstdint>
#include <vector>

#include "engine/io/hdf5.hpp"
#include "kernels/core/range.hpp"

namespace infogeo::topics {

constexpr double default_seed_strength = 0.1;

struct Seed {
  std::int32_t word;
  std::int32_t topic;

  auto operator<=>(const Seed&) const = default;
};

/// The seeds of a model, and the prior count that each adds to its cell of lambda.
class Seeds {
 public:
  Seeds() = default;
  /// The seeds of one topic together weigh `strength` times the tokens of an average topic. They have no
  /// counts until `weigh` is called.
  Seeds(std::vector<Seed> seeds, double strength);

  /// Empty for a model without seeds.
  static Seeds read(const Hdf5File& model);
  void write(Hdf5File& model) const;

  bool empty() const { return seeds_.empty(); }
  /// By word, and then by topic.
  const std::vector<Seed>& all() const { return seeds_; }
  /// A hash of `all`, by which models can be told to have the same seeds.
  std::int64_t digest() const;
  double strength() const { return strength_; }
  /// The topics up to the last that has a seed.
  Index leading_topics() const;
  /// How many seeds each of so many topics has.
  std::vector<Index> sizes(Index topics) const;
  /// The sum of the prior counts in each of so many topics.
  std::vector<double> totals(Index topics) const;

  /// Sets the counts, for `topics` that stand for so many tokens in all.
  void weigh(double tokens, Index topics);
  /// Adds the counts to the rows of some words, [words, topics], or takes them out again.
  void add_to(Range words, std::vector<float>& rows) const { change(words, rows, 1); }
  void take_from(Range words, std::vector<float>& rows) const { change(words, rows, -1); }

 private:
  void change(Range words, std::vector<float>& rows, float sign) const;

  std::vector<Seed> seeds_;
  std::vector<float> counts_;
  double strength_ = default_seed_strength;
};

}  // namespace infogeo::topics
