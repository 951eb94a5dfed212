#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/corpus/corpus.hpp"
#include "engine/corpus/document_notes.hpp"
#include "engine/corpus/spool.hpp"

namespace infogeo {

struct Term {
  std::string word;
  Index documents = 0;
  Index tokens = 0;
  Index id = 0;  // where terms have an order of their own
};

/// A term's id in a vocabulary, or -1. Threads call it at once.
using TermLookup = std::function<std::int32_t(std::string_view word)>;

/// What an Intake has spooled: documents whose vocabulary is yet to be chosen.
class RawCorpus {
 public:
  RawCorpus(const Spool& spool, bool phrases, int threads);

  /// Each term once, in the order of their bytes, by merging the threads' lists from the disk.
  void for_each_term(const std::function<void(const Term&)>& take) const;

  /// Hands over the documents in order, some at a time, and returns how many tokens `lookup` left out. A pair
  /// that it knows replaces its two words, from left to right. `notes` may be null.
  Index replay(const TermLookup& lookup, const std::function<void(const DocumentSet&)>& take,
               DocumentNotes* notes) const;

  bool is_pair(const Term& term) const { return phrases_ && term.word.find('_') != std::string::npos; }

 private:
  struct Segment {
    std::vector<Spool::Frame> documents;
    std::vector<std::vector<Spool::Frame>> terms;  // by thread
  };

  const Spool& spool_;
  bool phrases_;
  int threads_;
  std::map<Index, Segment> segments_;
};

}  // namespace infogeo
