#include "engine/geometry/predictions.hpp"

#include <unordered_set>

#include "engine/io/errors.hpp"
#include "engine/io/text/line_reader.hpp"

namespace infogeo::geometry {

Score score_of(const Predictions& predictions, const Labels& classes, const Labels& truth,
               const std::function<Index(Index)>& place_of) {
  Score score;
  for (Index item = 0; const std::int32_t code : predictions.classes) {
    const std::string& expected = truth.names[truth.codes[place_of(item++)]];
    score.tested += code >= 0 ? 1 : 0;
    score.correct += code >= 0 && classes.names[code] == expected ? 1 : 0;
  }
  return score;
}

void require_related(const std::optional<Labels>& truth, const Labels& classes) {
  if (!truth || truth->names.empty() || classes.names.empty()) return;
  const std::unordered_set<std::string_view> known(classes.names.begin(), classes.names.end());
  if (std::ranges::none_of(truth->names, [&](const std::string& name) { return known.contains(name); }))
    throw input_error("no label of {} is a class of {}\nOne is '{}', and a class is '{}'.", truth->source,
                      classes.source, excerpt(truth->names[0]), excerpt(classes.names[0]));
}

}  // namespace infogeo::geometry
