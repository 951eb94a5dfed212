#include "engine/io/text/stemmer.hpp"

#include <memory>

#include "engine/io/errors.hpp"

#ifdef INFOGEO_HAS_STEMMER
#include <libstemmer.h>
#endif

namespace infogeo {

std::vector<std::string> stemmer_languages() {
  std::vector<std::string> names = {"none"};
#ifdef INFOGEO_HAS_STEMMER
  for (const char** name = sb_stemmer_list(); *name != nullptr; ++name) names.emplace_back(*name);
#endif
  return names;
}

Stemmer open_stemmer(const std::string& language, LetterCase letter_case) {
  if (language == "none" && letter_case == LetterCase::greek) {
    return [bare = std::string()](std::string_view word) mutable -> std::string_view {
      return bare = without_acute_accents(word);
    };
  }
  if (language == "none") return {};
#ifdef INFOGEO_HAS_STEMMER
  const std::shared_ptr<sb_stemmer> snowball(sb_stemmer_new(language.c_str(), "UTF_8"), sb_stemmer_delete);
  if (snowball) {
    return [snowball](std::string_view word) {
      const sb_symbol* stem = sb_stemmer_stem(snowball.get(), reinterpret_cast<const sb_symbol*>(word.data()),
                                              static_cast<int>(word.size()));
      if (stem == nullptr) throw std::bad_alloc();
      const int length = sb_stemmer_length(snowball.get());
      return length > 0 ? std::string_view(reinterpret_cast<const char*>(stem), length) : word;
    };
  }
#endif
  throw input_error("there is no stemmer for '{}'", language);
}

}  // namespace infogeo
