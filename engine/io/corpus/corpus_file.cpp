#include "engine/io/corpus/corpus_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "kernels/core/error.hpp"

namespace infogeo {

CorpusFile::CorpusFile(const std::filesystem::path& path)
    : file_(Hdf5File::open(path, corpus_format)),
      indptr_(file_.dataset("/counts/indptr")),
      indices_(file_.dataset("/counts/indices")),
      data_(file_.dataset("/counts/data")) {
  const Shape shape = file_.array_attribute("/counts", "shape");
  if (shape.size() != 2 || shape[0] < 0 || shape[1] < 1 || shape[1] > max_terms) {
    throw InputError(fmt::format("{}:/counts has the shape ({}); it must be (documents, 1 to {} terms)",
                                 name(), fmt::join(shape, ", "), max_terms));
  }
  terms_ = shape[1];
  indptr_.require_shape({shape[0] + 1});
  indices_.require_shape({-1});
  data_.require_shape(indices_.shape());
  file_.dataset("/vocabulary").require_shape({terms_});

  const Index start = offset_of(0);
  const Index end = offset_of(documents());
  if (start != 0 || end != nonzeros()) {
    throw InputError(fmt::format("{} runs from {} to {}, but must run from 0 to {}, the number of entries",
                                 indptr_.name(), start, end, nonzeros()));
  }
}

std::vector<std::string> CorpusFile::vocabulary() const {
  return file_.dataset("/vocabulary").read_strings();
}

std::vector<std::string> CorpusFile::document_ids() const {
  if (!file_.has("/document_ids")) return {};
  const Dataset ids = file_.dataset("/document_ids");
  ids.require_shape({documents()});
  return ids.read_strings();
}

Index CorpusFile::offset_of(Index document) const {
  const Hdf5Turn turn;
  Index offset = 0;
  indptr_.read({document}, {1}, &offset);
  return offset;
}

/// Offsets that make no sense are for `read` to name.
Index CorpusFile::entries_in(Index first, Index last) const {
  const Index start = std::clamp<Index>(offset_of(first), 0, nonzeros());
  return std::clamp(offset_of(last), start, nonzeros()) - start;
}

DocumentSet CorpusFile::read(Index first, Index last) const {
  const Hdf5Turn turn;
  DocumentSet set;
  set.offsets.resize(last - first + 1);
  indptr_.read({first}, {std::ssize(set.offsets)}, set.offsets.data());
  Index previous = 0;
  for (Index d = 0; d < std::ssize(set.offsets); previous = set.offsets[d++]) {
    if (set.offsets[d] < previous || set.offsets[d] > nonzeros()) {
      throw InputError(fmt::format("{}[{}] is {}; offsets must rise from 0 to {}", indptr_.name(), first + d,
                                   set.offsets[d], nonzeros()));
    }
  }
  const Index first_entry = set.offsets.front();
  for (Index& offset : set.offsets) offset -= first_entry;
  const Index entries = set.offsets.back();
  set.words.resize(entries);
  set.counts.resize(entries);
  indices_.read({first_entry}, {entries}, set.words.data());
  data_.read({first_entry}, {entries}, set.counts.data());
  check_entries(set, first_entry);
  return set;
}

void CorpusFile::check_entries(const DocumentSet& set, Index first_entry) const {
  for (Index i = 0; i < std::ssize(set.words); ++i) {
    if (set.words[i] < 0 || set.words[i] >= terms_) {
      throw InputError(fmt::format("{}[{}] is word id {}, but the vocabulary has {} terms (ids 0 to {})",
                                   indices_.name(), first_entry + i, set.words[i], terms_, terms_ - 1));
    }
    if (set.counts[i] < 0) {
      throw InputError(fmt::format("{}[{}] is {}; a count cannot be negative", data_.name(), first_entry + i,
                                   set.counts[i]));
    }
  }
}

CorpusSize CorpusFile::measure() const {
  CorpusSize size{.terms = terms_};
  for_each_document(*this, [&](Index /*row*/, const Document& document) { size.count(document); });
  return size;
}

}  // namespace infogeo
