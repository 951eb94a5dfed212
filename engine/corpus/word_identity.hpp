#pragma once

#include <string>
#include <vector>

#include "engine/io/attributes.hpp"
#include "engine/io/text/tokeniser.hpp"

namespace infogeo {

/// What each word of a vocabulary stands for: its stem if the corpus shows each stem as its commonest word,
/// and otherwise the word itself. Two imports may show one stem by different words, so match vocabularies by
/// these. `corpus` holds the attributes of the corpus, which a model keeps in its group /corpus.
std::vector<std::string> word_identities(std::vector<std::string> words, const Attributes& corpus);

/// Whether the vocabulary holds the commonest word of each stem.
bool shows_stems_as_words(const Attributes& corpus);
/// Whether two corpora's words were cut to their stems by the same rules, or neither's.
bool are_stemmed_alike(const Attributes& one, const Attributes& other);
/// How the corpus's words were put in lower case.
LetterCase letter_case_of(const Attributes& corpus);

/// An attribute as text, or an empty one if it is missing.
std::string attribute_text(const Attributes& attributes, const std::string& name);

}  // namespace infogeo
