#pragma once

#include <filesystem>

#include "engine/io/corpus/corpus.hpp"
#include "engine/io/hdf5.hpp"

namespace infogeo {

constexpr FileFormat corpus_format{"infogeo-corpus", 1, "a corpus"};

/// A corpus in HDF5. It checks what it reads. Documents may be read while other threads use HDF5.
class CorpusFile final : public Corpus {
 public:
  explicit CorpusFile(const std::filesystem::path& path);

  const std::string& name() const override { return file_.name(); }
  Index documents() const override { return indptr_.shape()[0] - 1; }
  Index terms() const override { return terms_; }
  Index nonzeros() const { return indices_.shape()[0]; }
  Attributes attributes() const override { return file_.attributes(); }
  std::vector<std::string> vocabulary() const override;
  /// Empty if the source had none.
  std::vector<std::string> document_ids() const;

  Index entries_in(Index first, Index last) const override;
  DocumentSet read(Index first, Index last) const override;
  /// Reads the whole corpus, a piece at a time.
  CorpusSize measure() const;

 private:
  Index offset_of(Index document) const;
  void check_entries(const DocumentSet& set, Index first_entry) const;

  Hdf5File file_;
  Dataset indptr_;
  Dataset indices_;
  Dataset data_;
  Index terms_ = 0;
};

}  // namespace infogeo
