#include "engine/corpus/corpus_writer.hpp"

#include <algorithm>

#include "engine/io/errors.hpp"

namespace infogeo {
namespace {

// A chunk is read and checksummed whole, so it is small beside the blocks that training reads.
constexpr Index entries_per_chunk = 8192;
constexpr Index offsets_per_chunk = 1024;
constexpr std::size_t buffered_entries = 1U << 20U;

}  // namespace

CorpusWriter::CorpusWriter(const OutputFile& output)
    : output_(output),
      file_(Hdf5File::create(output, corpus_format)),
      arrays_({file_.create_growing("/counts/indptr", Element::int64, offsets_per_chunk),
               file_.create_growing("/counts/indices", Element::int32, entries_per_chunk),
               file_.create_growing("/counts/data", Element::int32, entries_per_chunk)}) {
  if (output.memory() == nullptr) behind_.emplace(output);
}

void CorpusWriter::add(std::vector<Entry>& entries) {
  if (!std::ranges::is_sorted(entries, {}, &Entry::word)) std::ranges::sort(entries, {}, &Entry::word);
  const std::size_t start = words_.size();
  for (const Entry& entry : entries) {
    if (entry.count == 0) continue;
    if (words_.size() == start || words_.back() != entry.word) {
      words_.push_back(entry.word);
      counts_.push_back(entry.count);
    } else if (counts_.back() <= max_count - entry.count) {
      counts_.back() += entry.count;
    } else {
      throw input_error("word id {} occurs more than {} times in one document", entry.word, max_count);
    }
  }
  end_document(start);
}

void CorpusWriter::add(const Document& document) {
  words_.insert(words_.end(), document.words.begin(), document.words.end());
  counts_.insert(counts_.end(), document.counts.begin(), document.counts.end());
  end_document(words_.size() - document.words.size());
}

void CorpusWriter::end_document(std::size_t start) {
  size_.count({std::span(words_).subspan(start), std::span(counts_).subspan(start)});
  ends_.push_back(size_.nonzeros);
  if (words_.size() + ends_.size() >= buffered_entries) flush();
}

void CorpusWriter::flush() {
  arrays_->indptr.append(ends_);
  arrays_->indices.append(words_);
  arrays_->data.append(counts_);
  if (behind_) behind_->note(8 * (std::ssize(words_) + std::ssize(ends_)));
  ends_.clear();
  words_.clear();
  counts_.clear();
}

CorpusSize CorpusWriter::finish(const std::vector<std::string>& vocabulary, const Attributes& attributes) {
  flush();
  arrays_.reset();
  size_.terms = std::ssize(vocabulary);
  file_.set_array_attribute("/counts", "shape", {size_.documents, size_.terms});
  file_.write_strings("/vocabulary", vocabulary);
  file_.set_attributes(attributes);
  file_.close();
  output_.publish();
  return size_;
}

}  // namespace infogeo
