#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace infogeo {

/// A wiki's namespaces: their numbers, by their names in lower case. The English names work in every wiki.
struct WikiNamespaces {
  static constexpr int file = 6;
  static constexpr int category = 14;

  /// That of a title such as "Category:Birds"; 0 for an article.
  int of(std::string_view title) const;

  std::map<std::string, int, std::less<>> numbers{{"file", file}, {"image", file}, {"category", category}};
};

/// The prose of a page: no templates, tables, references, formulas, categories or addresses. It takes linear
/// time. What is never closed stays as text, as it does on the page.
std::string strip_wiki_markup(std::string_view markup, const WikiNamespaces& namespaces);

}  // namespace infogeo
