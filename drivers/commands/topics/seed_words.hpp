#pragma once

// Reads the lists of --seed-words.

#include <string>
#include <vector>

#include "engine/corpus/corpus.hpp"
#include "engine/io/source.hpp"
#include "engine/topics/seeds.hpp"

namespace infogeo::drivers {

struct SeedWords {
  std::vector<topics::Seed> seeds;
  /// The words that the vocabulary lacks, as written, and a warning that names them with their lines.
  std::vector<std::string> missing;
  std::string warning;
};

/// Line i of a file, or text i in memory, holds the words of topic i. They are folded and stemmed as the
/// corpus's text was. Throws for more lists than `topics`, and for a list of which no word is known.
SeedWords read_seed_words(const Source& source, const Corpus& corpus, Index topics);

}  // namespace infogeo::drivers
