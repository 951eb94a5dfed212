#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/corpus/corpus_writer.hpp"
#include "engine/corpus/document_notes.hpp"
#include "engine/corpus/spool.hpp"

namespace infogeo {

struct Term {
  std::string word;
  Index documents = 0;
  Index tokens = 0;
  Index id = 0;                    // where terms have an order of their own
  std::vector<std::string> forms;  // of a stem: its words, the commonest first

  std::string_view shown() const { return forms.empty() ? word : forms[0]; }
};

/// A term's id in a vocabulary, or -1. Threads call it at once.
using TermLookup = std::function<std::int32_t(std::string_view word)>;

/// Two neighbouring words, as numbers.
struct WordPair {
  std::int32_t first;
  std::int32_t second;

  /// The pair's bytes, as a key for a WordTable.
  std::string_view key() const { return {reinterpret_cast<const char*>(this), sizeof *this}; }
};

/// Some documents as they were spooled, with the ids that a TermLookup gives their terms.
struct RawDocuments {
  /// With phrases, these are the words in their order, and a count of 1 says that a word may be joined to the
  /// one before it.
  std::vector<Entry> entries;
  std::vector<Index> offsets{0};
  std::vector<std::string> notes;  // packed

  Index size() const { return std::ssize(notes); }
  std::span<const Entry> operator[](Index d) const {
    return {entries.data() + offsets[d], entries.data() + offsets[d + 1]};
  }
};

/// What an Intake has spooled: documents whose vocabulary is yet to be chosen.
class RawCorpus {
 public:
  /// `now_and_then` is called on the caller's thread during each pass, and may throw to end it.
  RawCorpus(const Spool& spool, bool phrases, int threads, std::function<void()> now_and_then = [] {});

  int threads() const { return threads_; }
  void allow_stop() const { now_and_then_(); }

  /// Each term once, in the order of their bytes, by merging the threads' lists from the disk.
  void for_each_term(const std::function<void(const Term&)>& take) const;

  /// Hands over the documents in order, some at a time. `by_form` has a sequence's stems looked up as they
  /// are spooled, with their words.
  void for_each_document(const TermLookup& lookup, const std::function<void(const RawDocuments&)>& take,
                         bool by_form = false) const;

  /// Hands over the documents in order, as sorted counts, and returns how many tokens `lookup` left out. The
  /// `phrases` are the terms "a_b" that `lookup` knows, and each replaces its two words, from left to right.
  /// `notes` may be null.
  Index replay(const TermLookup& lookup, const std::vector<std::string>& phrases,
               const std::function<void(const DocumentSet&)>& take, DocumentNotes* notes) const;

 private:
  struct Segment {
    std::vector<Spool::Frame> documents;
    std::vector<std::vector<Spool::Frame>> terms;  // by thread
  };

  RawDocuments read(const Spool::Frame& frame, const std::vector<std::int32_t>& ids) const;
  /// Threads `prepare` each frame's documents, and the caller's thread takes the results in order.
  template <class Prepare, class Take>
  void pass(const TermLookup& lookup, const Prepare& prepare, const Take& take) const;

  const Spool& spool_;
  bool phrases_;
  int threads_;
  std::function<void()> now_and_then_;
  std::map<Index, Segment> segments_;
};

}  // namespace infogeo
