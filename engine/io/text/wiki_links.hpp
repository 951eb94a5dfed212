#pragma once

// What a wiki's links mean, in any language.

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace infogeo {

/// A wiki's namespaces: their numbers, by their names in lower case. A dump lists no aliases, so the usual
/// ones are added here.
struct WikiNamespaces {
  static constexpr int file = 6;
  static constexpr int category = 14;

  /// That of a title such as "Category:Birds"; 0 for an article.
  int of(std::string_view title) const;

  std::map<std::string, int, std::less<>> numbers;
};

/// Of a picture's parameters, "thumb|220px|A tower|left", the last that is no option; or nothing.
std::string_view picture_caption(std::string_view parameters);

/// What a reader sees of -{zh-hans:...; zh-hant:...}-, given what stands between the braces.
std::string_view script_variant(std::string_view rule);

/// Whether a page's text starts as #REDIRECT [[...]] does, with whatever word its wiki has for that.
bool is_wiki_redirect(std::string_view text);

}  // namespace infogeo
