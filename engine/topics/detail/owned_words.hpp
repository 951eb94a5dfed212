#pragma once

#include "engine/runtime/environment.hpp"
#include "engine/runtime/ranks.hpp"

namespace infogeo::topics {

/// The words whose rows of the topics a rank keeps. They are dealt out in turn, so that every rank has as
/// many frequent ones: word v is row v / owners of rank v % owners.
struct OwnedWords {
  Index terms;
  bool is_sharded = false;  // a large model is, even on one rank
  int owner = 0;
  int owners = 1;

  /// A small model's dense all-reduce is quicker than any exchange, so every rank keeps it whole.
  static constexpr Index most_replicated_cells = Index{1} << 22;

  /// Collective.
  static OwnedWords choose(Index terms, Index topics, const Ranks& ranks,
                           Index usual_limit = most_replicated_cells) {
    const Index most_cells = environment_integer("INFOGEO_REPLICATED_CELLS").value_or(usual_limit);
    if (ranks.sum(terms * topics > most_cells ? 1 : 0) == 0) return {terms};
    return {terms, true, ranks.rank(), ranks.size()};
  }

  /// This rank's part of a pass over the rows, which the ranks then sum.
  Range rows_to_survey(const Ranks& ranks) const {
    const Range all{0, size()};
    return is_sharded ? all : all.piece(ranks.rank(), ranks.size());
  }

  Index size() const { return rows_of({0, terms}).last; }
  Index word_of(Index row) const { return row * owners + owner; }
  Range rows_of(Range words) const {
    return {ceil_div(words.first - owner, owners), ceil_div(words.last - owner, owners)};
  }
};

}  // namespace infogeo::topics
