#pragma once

#include <algorithm>
#include <vector>

#include "engine/corpus/corpus.hpp"
#include "kernels/core/random.hpp"

namespace infogeo::topics {

/// For document completion: proportions are fitted to one half, and predict the other.
struct Halves {
  DocumentSet seen;
  DocumentSet unseen;
};

/// Deals each document's distinct words into two halves, so that no word is in both.
inline Halves split_documents(const DocumentSet& documents, Index first_document, Index seed) {
  Halves halves;
  std::vector<char> is_unseen;
  for (Index d = 0; d < documents.size(); ++d) {
    const Document document = documents[d];
    is_unseen.assign(document.size(), 0);
    std::fill_n(is_unseen.begin(), document.size() / 2, 1);
    shuffle(is_unseen, Random(seed, RandomUse::heldout_split, first_document + d));
    for (Index i = 0; i < document.size(); ++i) {
      (is_unseen[i] != 0 ? halves.unseen : halves.seen).add_entry(document.words[i], document.counts[i]);
    }
    halves.seen.end_document();
    halves.unseen.end_document();
  }
  return halves;
}

}  // namespace infogeo::topics
