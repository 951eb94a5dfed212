#pragma once

// The first pass over a corpus, which reads it in blocks and keeps a sketch of it.

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "engine/corpus/corpus.hpp"
#include "engine/io/hdf5.hpp"
#include "engine/runtime/ranks.hpp"
#include "kernels/core/range.hpp"
#include "kernels/documents.hpp"

namespace infogeo::topics {

/// HDF5 reads for one thread at a time, and the checks take about five times as long.
constexpr int most_survey_threads = 6;

/// The finaliser of SplitMix64 (Steele, Lea and Flood, 2014).
inline std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9U;
  x = (x ^ (x >> 27U)) * 0x94D049BB133111EBU;
  return x ^ (x >> 31U);
}

/// Consecutive documents of a corpus.
struct CorpusBlock {
  CorpusBlock(const Corpus& corpus, Range chosen)
      : documents(chosen), set(corpus.read(chosen.first, chosen.last)) {}

  /// `d` is the number of the document in the corpus.
  Document operator[](Index d) const { return set[d - documents.first]; }

  Range documents;
  DocumentSet set;
};

/// Enough of a corpus to know it again, or a part of it in any order: the least hashes of its documents,
/// which are a sample that any two corpora draw alike (Broder, 1997).
class CorpusSketch {
 public:
  /// The sketch of a model's training documents, with the fingerprint of its last corpus.
  /// Release 0.1.0 stored the fingerprint alone.
  static CorpusSketch read(const Hdf5File& model);
  void write(Hdf5File& model) const;

  /// What a sketch needs of some documents, which any thread may work out.
  struct Digest {
    std::uint64_t fingerprint = 0;
    std::vector<std::int64_t> hashes;
    std::vector<std::int64_t> openings;

    /// `row` is its place in the corpus.
    void add(const Document& document, Index row);
  };

  void add(const Digest& digest);
  /// Takes in the documents that an earlier model has seen. The fingerprint stays.
  void remember(const CorpusSketch& earlier);
  /// Joins the ranks' documents. Collective.
  void finish(const Ranks& ranks, float count_unit);

  /// A hash of all the documents, in their order.
  std::string fingerprint() const;
  /// Throws if most of these documents, those of `name`, are among the `seen` ones of `owner`. If they were
  /// pruned otherwise, a few of a document's common words are enough to know it by.
  void require_unseen(const CorpusSketch& seen, const std::string& name, const std::string& owner,
                      std::string_view role, bool is_pruned_otherwise = false) const;

 private:
  std::uint64_t fingerprint_ = 0;  // a sum over entries, so that it does not matter which rank adds which
  std::set<std::int64_t> least_;
  std::set<std::int64_t> least_openings_;
};

}  // namespace infogeo::topics
