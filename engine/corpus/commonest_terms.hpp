#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "engine/corpus/raw_corpus.hpp"

namespace infogeo {

inline bool is_more_frequent(const Term& a, const Term& b) {
  return std::tie(b.tokens, a.word, a.id) < std::tie(a.tokens, b.word, b.id);
}

/// Counts the terms that it is offered, and holds the most frequent.
class CommonestTerms {
 public:
  CommonestTerms() = default;
  explicit CommonestTerms(std::size_t most) : most_(most) {}

  void offer(const Term& term) {
    ++offered_;
    tokens_ += term.tokens;
    if (heap_.size() == most_) {
      if (!is_more_frequent(term, heap_.front())) return;
      std::ranges::pop_heap(heap_, is_more_frequent);
      heap_.pop_back();
    }
    heap_.push_back(term);
    std::ranges::push_heap(heap_, is_more_frequent);
  }

  Index offered() const { return offered_; }
  Index tokens() const { return tokens_; }
  /// By falling frequency.
  std::vector<Term> terms() const {
    std::vector<Term> sorted = heap_;
    std::ranges::sort_heap(sorted, is_more_frequent);
    return sorted;
  }

 private:
  std::size_t most_ = 10;
  std::vector<Term> heap_;  // with the rarest on top
  Index offered_ = 0;
  Index tokens_ = 0;
};

}  // namespace infogeo
