#include "engine/corpus/word_identity.hpp"

#include "engine/io/choices.hpp"
#include "engine/io/text/stemmer.hpp"

namespace infogeo {
namespace {

std::string stemmer_of(const Attributes& corpus) {
  return corpus.contains("stem") ? to_text(corpus.at("stem")) : "none";
}

}  // namespace

std::string attribute_text(const Attributes& attributes, const std::string& name) {
  return attributes.contains(name) ? to_text(attributes.at(name)) : "";
}

bool shows_stems_as_words(const Attributes& corpus) {
  return attribute_text(corpus, "vocabulary_shows") == "words";
}

bool are_stemmed_alike(const Attributes& one, const Attributes& other) {
  return stemmer_of(one) == stemmer_of(other) &&
         (letter_case_of(one) == LetterCase::greek) == (letter_case_of(other) == LetterCase::greek);
}

LetterCase letter_case_of(const Attributes& corpus) {
  if (const auto stored = choice_named<LetterCase>(attribute_text(corpus, "letter_case"))) return *stored;
  // Older files leave it to their stemmer, and to the code that a dump declares.
  const std::string code = attribute_text(corpus, "language");
  const std::string tokens = attribute_text(corpus, "tokeniser");
  const bool is_turkish = stemmer_of(corpus) == "turkish" || code == "tr" || code == "az";
  return is_turkish && (tokens.empty() || tokens == "words") ? LetterCase::turkish : LetterCase::usual;
}

std::vector<std::string> word_identities(std::vector<std::string> words, const Attributes& corpus) {
  if (!shows_stems_as_words(corpus)) return words;
  const Stemmer stem = open_stemmer(stemmer_of(corpus), letter_case_of(corpus));
  if (!stem) return words;
  const bool has_phrases = attribute_text(corpus, "phrases") == to_text(Value(true));
  for (std::string& word : words) {
    const std::size_t joint = has_phrases ? word.find('_') : std::string::npos;
    std::string identity(stem(std::string_view(word).substr(0, joint)));
    if (joint != std::string::npos)
      identity.append("_").append(stem(std::string_view(word).substr(joint + 1)));
    word = std::move(identity);
  }
  return words;
}

}  // namespace infogeo
