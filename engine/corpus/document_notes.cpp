#include "engine/corpus/document_notes.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace infogeo {

DocumentNotes::DocumentNotes(std::vector<std::string> kept)
    : kept_names(std::move(kept)), columns(first_kept_note + kept_names.size()) {}

std::string DocumentNotes::dataset_of(std::size_t note) {
  // A column's name may hold a slash, so its dataset has a number.
  if (note >= first_kept_note) return fmt::format("/columns/{}", note - first_kept_note);
  return fmt::format("/document_{}s", note == snippet_note ? "snippet" : note_names[note]);
}

std::vector<std::string> DocumentNotes::read_one(const Hdf5File& corpus, Index documents, std::size_t note) {
  if (note < first_kept_note && !corpus.has(dataset_of(note))) return {};
  const Dataset dataset = corpus.dataset(dataset_of(note));
  dataset.require_shape({documents});
  return dataset.read_strings();
}

std::vector<std::string> DocumentNotes::read_kept_names(const Hdf5File& corpus) {
  if (!corpus.has("/column_names")) return {};
  return corpus.dataset("/column_names").read_strings();
}

DocumentNotes DocumentNotes::read(const Hdf5File& corpus, Index documents) {
  DocumentNotes notes;
  for (std::size_t note = 0; note < note_names.size(); ++note)
    notes.columns[note] = read_one(corpus, documents, note);
  return notes;
}

DocumentNotes DocumentNotes::read_all(const Hdf5File& corpus, Index documents) {
  DocumentNotes notes(read_kept_names(corpus));
  for (std::size_t note = 0; note < notes.columns.size(); ++note)
    notes.columns[note] = read_one(corpus, documents, note);
  return notes;
}

void DocumentNotes::write(Hdf5File& corpus, Index documents) {
  if (!kept_names.empty()) corpus.write_strings("/column_names", kept_names);
  for (std::size_t note = 0; note < columns.size(); ++note) {
    if (note < first_kept_note && columns[note].empty()) continue;
    columns[note].resize(documents);
    corpus.write_strings(dataset_of(note), columns[note]);
  }
}

void DocumentNotes::set(std::size_t note, Index row, std::string_view text) {
  if (text.empty()) return;
  columns.at(note).resize(row);
  columns[note].emplace_back(text);
}

bool DocumentNotes::empty() const {
  return std::ranges::all_of(columns, [](const auto& column) { return column.empty(); });
}

}  // namespace infogeo
