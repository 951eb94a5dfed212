#pragma once

#include <string>
#include <vector>

#include "engine/io/attributes.hpp"

namespace infogeo {

/// What each word of a vocabulary stands for: its stem if the corpus shows each stem as its commonest word,
/// and otherwise the word itself. Two imports may show one stem by different words, so match vocabularies by
/// these. `corpus` holds the attributes of the corpus, which a model keeps in its group /corpus.
std::vector<std::string> word_identities(std::vector<std::string> words, const Attributes& corpus);

}  // namespace infogeo
