#include "engine/topics/generate.hpp"

#include <fmt/format.h>

#include <cmath>

#include "engine/corpus/corpus_writer.hpp"
#include "engine/runtime/progress.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo::topics {

PlantedCorpus::PlantedCorpus(GenerateSettings settings, Index seed, int threads)
    : settings_(std::move(settings)), seed_(seed), threads_(threads), cumulative_(terms()) {
  double sum = 0;
  for (Index rank = 0; rank < terms(); ++rank) cumulative_[rank] = sum += std::pow(rank + 1, -settings_.zipf);
  for (double& value : cumulative_) value /= sum;
  for (Index cell = 0, rank = 0; cell < terms(); ++cell) {
    while (cumulative_[rank] * terms() < cell) ++rank;
    first_rank_of_cell_.push_back(rank);
  }
  for (Index k = 0; k < settings_.topics; ++k) {
    Random random(seed, RandomUse::planted_topics, k);
    Order order{random.below(terms()), random.below(terms())};
    while (std::gcd(order.stride, terms()) != 1) ++order.stride;
    orders_.push_back(order);
  }
}

std::vector<std::string> PlantedCorpus::vocabulary() const {
  std::vector<std::string> words;
  for (Index v = 0; v < terms(); ++v) words.push_back(fmt::format("w{}", v));
  return words;
}

Attributes PlantedCorpus::attributes() const {
  return {{"documents", settings_.documents},
          {"terms", settings_.terms},
          {"length", settings_.length},
          {"length_spread", settings_.length_spread},
          {"topics", settings_.topics},
          {"zipf", settings_.zipf},
          {"seed", seed_}};
}

Index PlantedCorpus::entries_in(Index first, Index last) const {
  Index entries = 0;
  for (Index d = first; d < last; ++d) entries += std::min(length_of(d), terms());
  return entries;
}

Index PlantedCorpus::length_of(Index document) const {
  const double spread = settings_.length_spread;
  if (spread == 0) return settings_.length;
  const double relative = log_normal(Random(seed_, RandomUse::planted_lengths, document), spread);
  return std::clamp<Index>(std::llround(settings_.length * relative), std::min<Index>(settings_.length, 1),
                           longest_planted_document);
}

Index PlantedCorpus::draw_rank(double uniform) const {
  Index rank = first_rank_of_cell_[static_cast<Index>(uniform * terms())];
  while (cumulative_[rank] < uniform) ++rank;
  return rank;
}

/// Polya's urn gives each token's topic as if the proportions had been drawn first.
std::vector<std::int32_t> PlantedCorpus::draw_sorted_tokens(Index document) const {
  Random random(seed_, RandomUse::planted_documents, document);
  const Index length = length_of(document);
  std::vector<std::int32_t> topic_of_token(length);
  std::vector<std::int32_t> tokens(length);
  for (Index token = 0; token < length; ++token) {
    const Index ball = random.below(token + 1);
    topic_of_token[token] =
        ball < token ? topic_of_token[ball] : static_cast<std::int32_t>(random.below(std::ssize(orders_)));
    tokens[token] = word(topic_of_token[token], draw_rank(random.uniform()));
  }
  std::ranges::sort(tokens);
  return tokens;
}

DocumentSet PlantedCorpus::read(Index first, Index last) const {
  std::vector<std::vector<std::int32_t>> drawn(last - first);
  parallel_for(threads_, last - first, ceil_div(last - first + 1, 256),
               [&](Index from, Index to, int /*thread*/) {
                 for (Index d = from; d < to; ++d) drawn[d] = draw_sorted_tokens(first + d);
               });
  DocumentSet set;
  for (const std::vector<std::int32_t>& tokens : drawn) {
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      if (i == 0 || tokens[i] != tokens[i - 1]) set.add_entry(tokens[i], 0);
      ++set.counts.back();
    }
    set.end_document();
  }
  return set;
}

void PlantedCorpus::write_topics(Hdf5File& file) const {
  const Index kept = std::min<Index>(terms(), 1000);
  std::vector<std::int32_t> words;
  for (Index i = 0; i < std::ssize(orders_) * kept; ++i) words.push_back(word(i / kept, i % kept));
  std::vector<double> probabilities(kept);
  std::adjacent_difference(cumulative_.begin(), cumulative_.begin() + kept, probabilities.begin());
  file.write("/planted/words", words, {std::ssize(orders_), kept});
  file.write("/planted/probabilities", probabilities);
}

CorpusSize generate_corpus(const GenerateSettings& settings, const Runtime& runtime) {
  const OutputFile output(settings.output, {});
  const PlantedCorpus planted(settings, runtime.seed(), runtime.threads());
  const DocumentSet sample =
      planted.read(0, settings.length_spread > 0 ? std::min<Index>(settings.documents, 100) : 1);
  output.require_space(8 * settings.documents * (std::ssize(sample.counts) / sample.size() + 1));

  CorpusWriter writer(output);
  Progress progress(runtime, "generating", "documents", settings.documents);
  const Index piece = ceil_div(Index{1} << 20, settings.length + 16);
  for (Index first = 0; first < settings.documents; first += piece) {
    const DocumentSet drawn = planted.read(first, std::min(first + piece, settings.documents));
    for (Index d = 0; d < drawn.size(); ++d) writer.add(drawn[d]);
    progress.update(first + drawn.size());
  }
  planted.write_topics(writer.file());
  return writer.finish(planted.vocabulary(), planted.attributes());
}

}  // namespace infogeo::topics
