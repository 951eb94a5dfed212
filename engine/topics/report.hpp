#pragma once

#include <cmath>
#include <span>
#include <string>

#include "engine/topics/inference.hpp"

namespace infogeo::topics {

/// One self-contained web page for exploring a model.
struct ReportPage {
  std::string html;
  Index topics_in_use = 0;
  double coherence = NAN;  // the topics' mean; NaN without documents
};

/// `corpus` is one file or none. With one, the page also has each topic's coherence and top documents.
/// Collective; the result is the root's.
ReportPage make_report(const ModelFile& model, std::span<const CorpusFile> corpus,
                       const InferenceSettings& fit, Runtime& runtime);

}  // namespace infogeo::topics
