#include "engine/io/text/spelling.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/core/view.hpp"

namespace infogeo {
namespace {

Index edit_distance(std::string_view a, std::string_view b) {
  std::vector<Index> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    Index diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const Index substituted = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({substituted, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string nearest(std::string_view word, const std::vector<std::string>& candidates) {
  // An abbreviation or an extension of a name is nearer to it than any misspelling.
  return *std::ranges::min_element(candidates, {}, [word](const std::string& candidate) {
    const bool prefix = word.size() > 2 && (candidate.starts_with(word) || word.starts_with(candidate));
    return std::pair(!prefix, edit_distance(word, candidate));
  });
}

}  // namespace infogeo
