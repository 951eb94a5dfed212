#pragma once

#include "engine/geometry/detail/classifier.hpp"

namespace infogeo::geometry {

constexpr FileFormat classifier_format{"infogeo-classifier", 1, "a classifier"};

/// On the root.
void save_classifier(const Classifier& classifier, const ArrayReader& training, Element precision,
                     const OutputFile& output);
/// Its voters stay in the file, as `examples`. Collective.
Classifier load_classifier(const std::string& path, const Ranks& ranks);

}  // namespace infogeo::geometry
