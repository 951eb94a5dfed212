#include "engine/corpus/corpus_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "engine/io/errors.hpp"
#include "engine/io/text/tokeniser.hpp"

namespace infogeo {
namespace {

/// Each document's words end up in rising order, as an import would have left them.
void give_new_ids(DocumentSet& set, const std::vector<std::int32_t>& ids) {
  for (std::int32_t& word : set.words) word = ids[word];
  std::vector<std::pair<std::int32_t, std::int32_t>> entries;
  for (Index d = 0; d < set.size(); ++d) {
    if (std::ranges::is_sorted(set[d].words)) continue;
    entries.clear();
    for (Index i = set.offsets[d]; i < set.offsets[d + 1]; ++i)
      entries.emplace_back(set.words[i], set.counts[i]);
    std::ranges::sort(entries);
    for (Index i = set.offsets[d]; const auto& [word, count] : entries) {
      set.words[i] = word;
      set.counts[i++] = count;
    }
  }
}

}  // namespace

CorpusFile::Stored::Stored(const Source& source)
    : file(Hdf5File::open(source, corpus_format)),
      indptr(file.dataset("/counts/indptr")),
      indices(file.dataset("/counts/indices")),
      data(file.dataset("/counts/data")) {}

CorpusFile::CorpusFile(const Source& source)
    : source_(source), name_(source.label()), memory_(source.memory<MemoryCounts>()) {
  if (memory_ != nullptr) {
    measure_memory();
  } else {
    stored_.emplace(source);
    measure_file();
  }
  const Index start = offset_of(0);
  const Index end = offset_of(documents());
  if (start != 0 || end != nonzeros()) {
    throw input_error("{} runs from {} to {}, but must run from 0 to {}, the number of entries",
                      name_of("indptr"), start, end, nonzeros());
  }
}

void CorpusFile::measure_file() {
  const Shape shape = stored_->file.array_attribute("/counts", "shape");
  if (shape.size() != 2 || shape[0] < 0 || shape[1] < 1 || shape[1] > max_terms) {
    throw input_error("{}:/counts has the shape ({}); it must be (documents, 1 to {} terms)", name(),
                      fmt::join(shape, ", "), max_terms);
  }
  documents_ = shape[0];
  terms_ = shape[1];
  stored_->indptr.require_shape({documents_ + 1});
  stored_->indices.require_shape({-1});
  stored_->data.require_shape(stored_->indices.shape());
  stored_->file.dataset("/vocabulary").require_shape({terms_});
  nonzeros_ = stored_->indices.shape()[0];
}

void CorpusFile::measure_memory() {
  documents_ = std::ssize(memory_->offsets) - 1;
  terms_ = memory_->terms;
  nonzeros_ = std::ssize(memory_->words);
  if (terms_ < 1 || terms_ > max_terms)
    throw input_error("{} has {} terms; it must have 1 to {}", name(), terms_, max_terms);
  if (documents_ < 0 || std::ssize(memory_->counts) != nonzeros_)
    throw input_error("{} needs a count for each word, and one offset more than documents", name());
  if (const Index words = std::ssize(memory_->vocabulary); words != 0 && words != terms_)
    throw input_error("{} has {} terms, but its vocabulary has {} words", name(), terms_, words);
}

float CorpusFile::count_unit() const { return memory_ != nullptr ? memory_->unit : 1; }

void CorpusFile::require_whole_counts() const {
  if (count_unit() != 1)
    throw input_error("{} has fractions, and a corpus file holds whole counts\nFit the matrix itself.",
                      name());
}

Attributes CorpusFile::attributes() const {
  if (renumbered_) return renumbered_->attributes;
  return stored_ ? stored_->file.attributes() : Attributes();
}

std::vector<std::string> CorpusFile::vocabulary() const {
  if (renumbered_) return renumbered_->words;
  if (stored_) return stored_->file.dataset("/vocabulary").read_strings();
  std::vector<std::string> words(memory_->vocabulary.begin(), memory_->vocabulary.end());
  while (std::ssize(words) < terms_) words.push_back(std::to_string(words.size()));
  return words;
}

DocumentNotes CorpusFile::notes() const {
  return stored_ ? DocumentNotes::read(stored_->file, documents_) : DocumentNotes();
}

DocumentNotes CorpusFile::all_notes() const {
  return stored_ ? DocumentNotes::read_all(stored_->file, documents_) : DocumentNotes();
}

std::vector<std::string> CorpusFile::column_names() const {
  return stored_ ? DocumentNotes::read_kept_names(stored_->file) : std::vector<std::string>();
}

std::vector<std::string> CorpusFile::column(const std::string& name) const {
  std::vector<std::string> names = column_names();
  const Index kept = std::ssize(names);
  if (stored_ && stored_->file.has(DocumentNotes::dataset_of(label_note))) names.emplace_back("label");
  auto found = std::ranges::find(names, name);
  if (found == names.end())
    found =
        std::ranges::find(names, normalise(name), [](const std::string& each) { return normalise(each); });
  if (found == names.end()) {
    throw input_error("{} has no column '{}'\n{} An import keeps those that {} names.", name_, name,
                      names.empty() ? "It has none." : fmt::format("It has '{}'.", fmt::join(names, "', '")),
                      key("keep-column"));
  }
  const Index place = found - names.begin();
  return DocumentNotes::read_one(stored_->file, documents_,
                                 place < kept ? first_kept_note + place : Index{label_note});
}

std::vector<std::string> CorpusFile::snippets() const {
  return stored_ ? DocumentNotes::read_one(stored_->file, documents_, snippet_note)
                 : std::vector<std::string>();
}

Index CorpusFile::offset_of(Index document) const {
  if (!stored_) return memory_->offsets[document];
  const Hdf5Turn turn;
  Index offset = 0;
  stored_->indptr.read({document}, {1}, &offset);
  return offset;
}

/// Offsets that make no sense are for `read` to name.
Index CorpusFile::entries_in(Index first, Index last) const {
  const Index start = std::clamp<Index>(offset_of(first), 0, nonzeros());
  return std::clamp(offset_of(last), start, nonzeros()) - start;
}

DocumentSet CorpusFile::read(Index first, Index last) const {
  DocumentSet set;
  set.offsets.resize(last - first + 1);
  if (stored_) {
    const Hdf5Turn turn;
    stored_->indptr.read({first}, {std::ssize(set.offsets)}, set.offsets.data());
  } else {
    std::ranges::copy(memory_->offsets.subspan(first, set.offsets.size()), set.offsets.begin());
  }
  Index previous = 0;
  for (Index d = 0; d < std::ssize(set.offsets); previous = set.offsets[d++]) {
    if (set.offsets[d] < previous || set.offsets[d] > nonzeros()) {
      throw input_error("{}[{}] is {}; offsets must rise from 0 to {}", name_of("indptr"), first + d,
                        set.offsets[d], nonzeros());
    }
  }
  const Index first_entry = set.offsets.front();
  for (Index& offset : set.offsets) offset -= first_entry;
  const Index entries = set.offsets.back();
  set.words.resize(entries);
  set.counts.resize(entries);
  set.unit = count_unit();
  if (stored_) {
    // Each takes its own turns, so that other threads read while this one checks.
    stored_->indices.read({first_entry}, {entries}, set.words.data());
    stored_->data.read({first_entry}, {entries}, set.counts.data());
  } else {
    std::ranges::copy(memory_->words.subspan(first_entry, entries), set.words.begin());
    std::ranges::copy(memory_->counts.subspan(first_entry, entries), set.counts.begin());
  }
  check_entries(set, first_entry);
  if (is_renumbered()) give_new_ids(set, renumbered_->ids);
  return set;
}

void CorpusFile::check_entries(const DocumentSet& set, Index first_entry) const {
  const auto terms = static_cast<std::uint32_t>(terms_);
  int bad = 0;
#pragma omp simd reduction(| : bad)
  for (std::size_t i = 0; i < set.words.size(); ++i)
    bad |= (static_cast<std::uint32_t>(set.words[i]) < terms ? 0 : 1) | (set.counts[i] < 0 ? 1 : 0);
  if (bad == 0) return;
  for (Index i = 0; i < std::ssize(set.words); ++i) {
    if (set.words[i] < 0 || set.words[i] >= terms_) {
      throw input_error("{}[{}] is word id {}, but the vocabulary has {} terms (ids 0 to {})",
                        name_of("indices"), first_entry + i, set.words[i], terms_, terms_ - 1);
    }
    if (set.counts[i] < 0) {
      throw input_error("{}[{}] is {}; a count cannot be negative", name_of("data"), first_entry + i,
                        set.counts[i]);
    }
  }
}

CorpusSize CorpusFile::measure() const {
  CorpusSize size{.terms = terms()};
  for_each_document(*this, [&](Index /*row*/, const Document& document) { size.count(document); });
  return size;
}

}  // namespace infogeo
