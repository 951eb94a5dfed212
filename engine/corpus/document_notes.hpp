#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "engine/io/hdf5.hpp"

namespace infogeo {

/// What is carried along with a document. The columns that an import kept follow from `first_kept_note` on.
enum Note { id_note, title_note, label_note, snippet_note, first_kept_note };
/// The notes that a table has a column for.
constexpr std::array<const char*, 3> note_names = {"id", "title", "label"};

/// For each Note and each kept column, a text for every document, or none at all.
struct DocumentNotes {
  DocumentNotes() = default;
  explicit DocumentNotes(std::vector<std::string> kept);

  static std::string dataset_of(std::size_t note);
  /// The ids, titles and labels.
  static DocumentNotes read(const Hdf5File& corpus, Index documents);
  /// Those, the snippets and the kept columns.
  static DocumentNotes read_all(const Hdf5File& corpus, Index documents);
  static std::vector<std::string> read_one(const Hdf5File& corpus, Index documents, std::size_t note);
  static std::vector<std::string> read_kept_names(const Hdf5File& corpus);

  void write(Hdf5File& corpus, Index documents);

  /// The rows must rise.
  void set(std::size_t note, Index row, std::string_view text);
  bool empty() const;

  std::vector<std::string> kept_names;
  std::vector<std::vector<std::string>> columns = std::vector<std::vector<std::string>>(first_kept_note);
};

}  // namespace infogeo
