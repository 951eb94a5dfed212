#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/corpus/corpus_file.hpp"
#include "engine/io/output_file.hpp"
#include "engine/io/write_behind.hpp"

namespace infogeo {

/// A word and its count in one document.
struct Entry {
  std::int32_t word;
  std::int32_t count;

  auto operator<=>(const Entry&) const = default;
};

/// Streams documents into a corpus file, in bounded memory.
class CorpusWriter {
 public:
  explicit CorpusWriter(const OutputFile& output);

  /// Sorts the entries by word, adds up a word that repeats, and leaves out counts of 0.
  void add(std::vector<Entry>& entries);
  /// Adds a document whose words are already sorted and distinct.
  void add(const Document& document);

  /// For datasets of the caller's own.
  Hdf5File& file() { return file_; }

  /// Publishes the file.
  CorpusSize finish(const std::vector<std::string>& vocabulary, const Attributes& attributes);

 private:
  struct Arrays {
    Dataset indptr;
    Dataset indices;
    Dataset data;
  };
  void end_document(std::size_t start);
  void flush();

  const OutputFile& output_;
  Hdf5File file_;
  std::optional<Arrays> arrays_;
  std::optional<WriteBehind> behind_;  // unless the file is in memory
  std::vector<Index> ends_{0};
  std::vector<std::int32_t> words_;
  std::vector<std::int32_t> counts_;
  CorpusSize size_;
};

}  // namespace infogeo
