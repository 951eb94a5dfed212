#include "engine/corpus/word_identity.hpp"

#include "engine/io/text/stemmer.hpp"

namespace infogeo {

std::vector<std::string> word_identities(std::vector<std::string> words, const Attributes& corpus) {
  const auto setting = [&](const char* name) {
    return corpus.contains(name) ? to_text(corpus.at(name)) : "";
  };
  if (setting("vocabulary_shows") != "words") return words;
  const Stemmer stem = open_stemmer(setting("stem"));
  const bool has_phrases = setting("phrases") == to_text(Value(true));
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
