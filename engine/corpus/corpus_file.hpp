#pragma once

#include <optional>

#include "engine/corpus/corpus.hpp"
#include "engine/corpus/document_notes.hpp"
#include "engine/io/hdf5.hpp"
#include "engine/io/source.hpp"

namespace infogeo {

constexpr FileFormat corpus_format{"infogeo-corpus", 1, "a corpus"};

/// A corpus in HDF5, or in a caller's memory. It checks what it reads. Documents may be read while other
/// threads use HDF5.
class CorpusFile final : public Corpus {
 public:
  explicit CorpusFile(const Source& source);

  const std::string& name() const override { return name_; }
  const Source& source() const { return source_; }
  Index documents() const override { return documents_; }
  Index terms() const override { return renumbered_ ? std::ssize(renumbered_->words) : terms_; }
  Index nonzeros() const { return nonzeros_; }
  Attributes attributes() const override;
  std::vector<std::string> vocabulary() const override;
  float count_unit() const override;
  /// Throws if the counts have fractions, which a corpus file cannot hold.
  void require_whole_counts() const;
  /// The ids, titles and labels.
  DocumentNotes notes() const;
  /// Those, the snippets and the kept columns.
  DocumentNotes all_notes() const;
  /// The columns that the import kept. The labels are not among them.
  std::vector<std::string> column_names() const;
  /// A kept column, or the labels for "label": a text for each document, as written, and empty where it is
  /// missing. Letter case matters only between names that differ in nothing else. Throws, listing the known
  /// names, if there is none such.
  std::vector<std::string> column(const std::string& name) const;
  /// The start of each document's text, or nothing if the import kept none.
  std::vector<std::string> snippets() const;
  /// Null for a corpus in memory.
  const Hdf5File* file() const { return stored_ ? &stored_->file : nullptr; }

  Index entries_in(Index first, Index last) const override;
  DocumentSet read(Index first, Index last) const override;
  /// Reads the whole corpus, a piece at a time.
  CorpusSize measure() const;

  /// From now on it has these words and attributes, and `read` gives word i the id `ids[i]`. No two ids may
  /// be equal. If there are none, the words keep theirs.
  void renumber(std::vector<std::int32_t> ids, std::vector<std::string> words, Attributes attributes) {
    renumbered_ = {std::move(ids), std::move(words), std::move(attributes)};
  }
  bool is_renumbered() const { return renumbered_ && !renumbered_->ids.empty(); }

 private:
  struct Stored {
    explicit Stored(const Source& source);

    Hdf5File file;
    Dataset indptr;
    Dataset indices;
    Dataset data;
  };

  struct Renumbered {
    std::vector<std::int32_t> ids;
    std::vector<std::string> words;
    Attributes attributes;
  };

  void measure_file();
  void measure_memory();
  /// For messages.
  std::string name_of(const char* array) const { return name_ + (stored_ ? ":/counts/" : ".") + array; }
  Index offset_of(Index document) const;
  void check_entries(const DocumentSet& set, Index first_entry) const;

  Source source_;
  std::string name_;
  const MemoryCounts* memory_;
  std::optional<Stored> stored_;
  std::optional<Renumbered> renumbered_;
  Index documents_ = 0;
  Index nonzeros_ = 0;
  Index terms_ = 0;
};

}  // namespace infogeo
