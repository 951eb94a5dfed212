#pragma once

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "engine/topics/effects.hpp"
#include "engine/topics/inference.hpp"

namespace infogeo::topics {

struct ReportOptions {
  InferenceSettings fit;
  EffectSettings effects;  // none are shown if it names no column
  bool snippets = false;   // whether the page quotes the top documents
};

/// One self-contained web page for exploring a model.
struct ReportPage {
  std::string html;
  Index topics_in_use = 0;
  double coherence = NAN;    // the topics' mean; NaN without documents
  double exclusivity = NAN;  // the topics' mean
  std::vector<std::string> warnings;
};

/// Throws unless `corpus`, which is one file or none, has what the options ask for. It needs no model.
/// Collective.
void check_report_inputs(std::span<const CorpusFile> corpus, const ReportOptions& options, Runtime& runtime);

/// `corpus` is one file or none. With one, the page also has each topic's coherence and top documents.
/// Collective; the result is the root's.
ReportPage make_report(const ModelFile& model, std::span<const CorpusFile> corpus,
                       const ReportOptions& options, Runtime& runtime);

}  // namespace infogeo::topics
