#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "engine/io/hdf5.hpp"
#include "engine/runtime/ranks.hpp"
#include "kernels/documents.hpp"

namespace infogeo::topics {

/// Enough of a corpus to know it again, or a part of it in any order: the least hashes of its documents,
/// which are a sample that any two corpora draw alike (Broder, 1997).
class CorpusSketch {
 public:
  /// Of the corpus on which a model was last trained. Release 0.1.0 stored the fingerprint alone.
  static CorpusSketch read(const Hdf5File& model);
  void write(Hdf5File& model) const;

  /// What a sketch needs of some documents, which any thread may work out.
  struct Digest {
    std::uint64_t fingerprint = 0;
    std::vector<std::int64_t> hashes;

    /// `row` is its place in the corpus.
    void add(const Document& document, Index row);
  };

  void add(const Digest& digest);
  /// Joins the ranks' documents. Collective.
  void finish(const Ranks& ranks, float count_unit);

  /// Of all its documents, in their order.
  std::string fingerprint() const;
  /// Throws if most of these documents, those of `name`, are among the `seen` ones of `owner`.
  void require_unseen(const CorpusSketch& seen, const std::string& name, const std::string& owner,
                      std::string_view role) const;

 private:
  void offer(std::int64_t hash);

  std::uint64_t fingerprint_ = 0;  // a sum over entries, so that it does not matter which rank adds which
  std::set<std::int64_t> least_;
};

}  // namespace infogeo::topics
