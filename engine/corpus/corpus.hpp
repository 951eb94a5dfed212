#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "engine/io/attributes.hpp"
#include "kernels/documents.hpp"

namespace infogeo {

constexpr Index max_terms = Index{1} << 24;
constexpr Index max_count = INT32_MAX;

/// Documents in memory, as compressed rows.
struct DocumentSet {
  std::vector<Index> offsets{0};
  std::vector<std::int32_t> words;
  std::vector<std::int32_t> counts;
  float unit = 1;  // as Corpus::count_unit

  Index size() const { return std::ssize(offsets) - 1; }
  Document operator[](Index d) const {
    const auto length = static_cast<std::size_t>(offsets[d + 1] - offsets[d]);
    return {{words.data() + offsets[d], length}, {counts.data() + offsets[d], length}};
  }
  void add_entry(std::int32_t word, std::int32_t count) {
    words.push_back(word);
    counts.push_back(count);
  }
  void end_document() { offsets.push_back(std::ssize(words)); }
};

struct CorpusSize {
  Index documents = 0;
  Index terms = 0;
  Index nonzeros = 0;
  Index tokens = 0;
  Index empty_documents = 0;

  void count(const Document& document) {
    ++documents;
    nonzeros += document.size();
    empty_documents += document.size() == 0 ? 1 : 0;
    tokens += std::accumulate(document.counts.begin(), document.counts.end(), Index{0});
  }
};

/// Documents that can be read a range at a time: a file's, or a generator's.
class Corpus {
 public:
  virtual ~Corpus() = default;

  virtual const std::string& name() const = 0;
  virtual Index documents() const = 0;
  virtual Index terms() const = 0;
  virtual std::vector<std::string> vocabulary() const = 0;
  /// What a count of 1 stands for. Fractional counts are held as multiples of a small power of two.
  virtual float count_unit() const { return 1; }
  /// How it was made.
  virtual Attributes attributes() const = 0;

  /// The entries of documents `first` to `last`, or a bound on them.
  virtual Index entries_in(Index first, Index last) const = 0;
  virtual DocumentSet read(Index first, Index last) const = 0;

  /// A sum of counts as whole tokens, rounded up.
  Index tokens_in(Index counts) const {
    return static_cast<Index>(std::ceil(static_cast<double>(counts) * count_unit()));
  }

  /// How many documents of average length have about `entries` entries; at least 1.
  Index documents_holding(Index entries) const {
    const Index mean_length = ceil_div(entries_in(0, documents()) + 1, std::max<Index>(documents(), 1));
    return std::max<Index>(entries / mean_length, 1);
  }
};

/// Calls `take(row, document)` for each in turn, reading a piece at a time.
template <class Take>
void for_each_document(const Corpus& corpus, const Take& take) {
  const Index piece = corpus.documents_holding(Index{1} << 20);
  for (Index first = 0; first < corpus.documents(); first += piece) {
    const DocumentSet set = corpus.read(first, std::min(first + piece, corpus.documents()));
    for (Index d = 0; d < set.size(); ++d) take(first + d, set[d]);
  }
}

}  // namespace infogeo
