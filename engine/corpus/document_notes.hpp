#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "engine/io/hdf5.hpp"

namespace infogeo {

/// What is carried along with a document.
enum Note { id_note, title_note, label_note };
constexpr std::array<const char*, 3> note_names = {"id", "title", "label"};

/// For each Note, a text for every document, or none at all.
struct DocumentNotes {
  static std::string dataset_of(std::size_t note) {
    return std::string("/document_") + note_names[note] + "s";
  }

  static DocumentNotes read(const Hdf5File& corpus, Index documents) {
    DocumentNotes notes;
    for (std::size_t note = 0; note < note_names.size(); ++note) {
      if (!corpus.has(dataset_of(note))) continue;
      const Dataset dataset = corpus.dataset(dataset_of(note));
      dataset.require_shape({documents});
      notes.columns[note] = dataset.read_strings();
    }
    return notes;
  }

  void write(Hdf5File& corpus, Index documents) {
    for (std::size_t note = 0; note < note_names.size(); ++note) {
      if (columns[note].empty()) continue;
      columns[note].resize(documents);
      corpus.write_strings(dataset_of(note), columns[note]);
    }
  }

  /// The rows must rise.
  void set(std::size_t note, Index row, std::string_view text) {
    if (text.empty()) return;
    columns[note].resize(row);
    columns[note].emplace_back(text);
  }

  bool empty() const {
    return std::ranges::all_of(columns, [](const auto& column) { return column.empty(); });
  }

  std::array<std::vector<std::string>, note_names.size()> columns;
};

}  // namespace infogeo
