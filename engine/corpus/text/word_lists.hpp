#pragma once

#include <string>
#include <vector>

#include "engine/io/text/tokeniser.hpp"

namespace infogeo {

/// Line n holds the word with id n - 1, unless the file is gensim's or 10x's. `encodings` is as in
/// TableOptions.
std::vector<std::string> read_vocabulary(const std::string& path, const std::string& encodings);

/// Whether it is a language that has a list. A file of that name comes first, unless it is "english".
bool names_stop_list(const std::string& source);

/// Each line of `sources` is a language, "none" or a file of words, where # or | starts a comment.
/// Returns the words as the tokeniser would give them.
std::vector<std::string> read_stop_words(const std::string& sources, const std::string& encodings,
                                         LetterCase letter_case = LetterCase::usual);

}  // namespace infogeo
