#pragma once

#include <string>
#include <string_view>

#include "engine/io/text/wiki_links.hpp"

namespace infogeo {

/// The prose of a page: no templates, tables, references, formulas, categories or addresses. It takes linear
/// time. What is never closed stays as text, as it does on the page.
std::string strip_wiki_markup(std::string_view markup, const WikiNamespaces& namespaces);

}  // namespace infogeo
