#include "engine/topics/sweep.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "engine/corpus/corpus_writer.hpp"
#include "engine/io/errors.hpp"
#include "engine/topics/compare.hpp"
#include "engine/topics/consensus.hpp"
#include "engine/topics/detail/corpus_shard.hpp"
#include "kernels/core/random.hpp"

namespace infogeo::topics {
namespace {

constexpr std::uint64_t never_held_out = UINT64_MAX;

/// The documents with the least lots are held out.
std::uint64_t lot_of(const Document& document, Index seed) {
  if (document.size() < 2) return never_held_out;
  std::uint64_t lot = scramble(seed + 1);
  for (Index i = 0; i < document.size(); ++i)
    lot = scramble(lot + (static_cast<std::uint64_t>(document.words[i]) << 32U) + document.counts[i]);
  return lot / 2;
}

Attributes attributes_of_part(const CorpusFile& corpus, const std::string& part) {
  Attributes attributes = {{"made_from", corpus.name()}, {"part", part}};
  attributes.merge(corpus.attributes());
  for (const char* name :
       {"import_key", "input_checksum", "word_list_checksum", "format_version", "program_version"})
    attributes.erase(name);
  return attributes;
}

double share_stable(const std::vector<TopicStability>& topics) {
  return static_cast<double>(std::ranges::count(topics, true, &TopicStability::is_stable)) /
         static_cast<double>(topics.size());
}

}  // namespace

void hold_out_documents(const CorpusFile& corpus, std::optional<Index> test_documents, Index seed,
                        const OutputFile& train, const OutputFile& test) {
  corpus.require_whole_counts();
  const DocumentSet all = corpus.read(0, corpus.documents());
  std::vector<std::uint64_t> lots;
  for (Index d = 0; d < all.size(); ++d) lots.push_back(lot_of(all[d], seed));
  std::vector<std::uint64_t> sorted = lots;
  std::erase(sorted, never_held_out);
  std::ranges::sort(sorted);

  const Index eligible = std::ssize(sorted);
  if (eligible < 4 || sorted[0] == sorted.back())
    throw input_error("{} has too few different documents of two or more words to hold some out",
                      corpus.name());
  const Index wanted = test_documents.value_or(std::clamp<Index>(eligible / 10, 2, 10'000));
  if (wanted >= eligible) {
    throw input_error("{} is {}, but {} has only {} documents of two or more words", key("test-documents"),
                      wanted, corpus.name(), eligible);
  }
  const std::uint64_t last = std::min(sorted[wanted - 1], sorted.back() - 1);

  const std::vector<std::string> vocabulary = corpus.vocabulary();
  for (const bool is_test : {false, true}) {
    CorpusWriter writer(is_test ? test : train);
    for (Index d = 0; d < all.size(); ++d) {
      if ((lots[d] <= last) == is_test) writer.add(all[d]);
    }
    Attributes attributes = attributes_of_part(corpus, is_test ? "test" : "train");
    attributes["split_seed"] = seed;
    writer.finish(vocabulary, attributes);
  }
}

void write_shuffled(const CorpusFile& corpus, Index seed, const OutputFile& output) {
  std::vector<Index> ends(corpus.terms());  // of each word's run, were the tokens sorted
  std::vector<Index> lengths(corpus.documents());
  for_each_document(corpus, [&](Index row, const Document& document) {
    for (Index i = 0; i < document.size(); ++i) {
      ends[document.words[i]] += document.counts[i];
      lengths[row] += document.counts[i];
    }
  });
  std::partial_sum(ends.begin(), ends.end(), ends.begin());

  CorpusWriter writer(output);
  std::vector<Entry> entries;
  std::vector<std::int32_t> counts(ends.size());
  for (Index row = 0; row < corpus.documents(); ++row) {
    Random random(seed, RandomUse::planted_documents, row);
    entries.clear();
    for (Index token = 0; token < lengths[row]; ++token) {
      const auto place = static_cast<Index>(random.uniform() * static_cast<double>(ends.back()));
      const auto word = static_cast<std::int32_t>(std::ranges::upper_bound(ends, place) - ends.begin());
      if (counts[word]++ == 0) entries.push_back({word, 0});
    }
    for (Entry& entry : entries) entry.count = std::exchange(counts[entry.word], 0);
    writer.add(entries);
  }
  writer.finish(corpus.vocabulary(), attributes_of_part(corpus, "shuffled"));
}

std::string fingerprint_of(const CorpusFile& corpus, Runtime& runtime) {
  return CorpusShard(corpus, runtime, Resident::no, 0).sketch().fingerprint();
}

SweepScores::SweepScores(const Source& test, Index split_seed, const CorpusFile& training, double match,
                         Runtime& runtime)
    : runtime_(runtime),
      test_(test, {.seed = split_seed}, Vocabulary::of(training), runtime),
      training_(training),
      match_(match) {}

void SweepScores::add(std::span<const ModelFile> runs) {
  constexpr Index top_words = 10;
  Replicates replicates{static_cast<double>(runs[0].topics())};
  for (const ModelFile& run : runs) replicates.runs.push_back(test_.score(run));
  const std::vector<double> coherence = mean_coherence(runs, top_words, {&training_, 1}, runtime_);
  Device& device = runtime_.device();
  runtime_.ranks().on_root([&] {
    const Consensus consensus(runs, device);
    scores_.push_back(std::move(replicates));
    points_.push_back({.topics = runs[0].topics(),
                       .coherence = std::accumulate(coherence.begin(), coherence.end(), 0.0) /
                                    static_cast<double>(runs.size()),
                       .share_stable = share_stable(consensus.stability(consensus.bars(match_, nullptr)))});
  });
}

Index SweepScores::choice() const {
  const Ranks& ranks = runtime_.ranks();
  SweepPoint chosen{.share_stable = -1};
  ranks.on_root([&] {
    const Ranking ranking = rank_settings(scores_);
    for (Index i = 0; i < std::ssize(points_); ++i) {
      if (ranking.is_as_good_as_best(i) && points_[i].share_stable > chosen.share_stable) chosen = points_[i];
    }
  });
  return ranks.sum(chosen.topics);
}

SweepRecord SweepScores::write_consensus(std::span<const ModelFile> runs, std::span<const ModelFile> shuffled,
                                         Hdf5File& file) const {
  const Consensus consensus(runs, runtime_.device());
  const Consensus by_chance(shuffled, runtime_.device());
  const std::vector<double> bars = consensus.bars(match_, &by_chance);
  SweepRecord record{points_, consensus.stability(bars), std::ranges::min(bars)};
  const Ranking ranking = rank_settings(scores_);
  for (std::size_t i = 0; i < points_.size(); ++i) {
    SweepPoint& point = record.points[i];
    const auto& [score, difference] = ranking.scores[i];
    point.score = score.value;
    point.score_error = score.standard_error;
    point.difference = difference.value;
    point.difference_error = difference.standard_error;
    if (point.topics == consensus.topics()) point.share_stable = share_stable(record.stability);
  }
  consensus.write(bars, file);
  record.write(file);
  file.set_attributes({{"shuffled_similarity", by_chance.high_similarity()}}, "/stability");
  return record;
}

}  // namespace infogeo::topics
