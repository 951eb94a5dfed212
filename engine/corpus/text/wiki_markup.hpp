#pragma once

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

  /// The namespace of a title such as "Category:Birds"; 0 for an article.
  int of(std::string_view title) const;

  std::map<std::string, int, std::less<>> numbers;
};

/// Whether a page's text starts as #REDIRECT [[...]] does, with whatever word its wiki has for that.
bool is_wiki_redirect(std::string_view text);

/// The prose of a page: no templates, tables, references, formulas, categories or addresses. It takes linear
/// time. What is never closed stays as text, as it does on the page.
std::string strip_wiki_markup(std::string_view markup, const WikiNamespaces& namespaces);

}  // namespace infogeo
