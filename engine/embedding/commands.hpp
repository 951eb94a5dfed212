#pragma once

// Points as distributions over their neighbours (Sun and Marchand-Maillet, 2014).

#include "engine/data/array_settings.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::embedding {

/// What the three commands share.
struct CloudSettings {
  std::string points;
  std::optional<Index> neighbours;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list, Index usual_neighbours, bool needs_output = false);
};

struct VolumeSettings {
  CloudSettings cloud;
  std::optional<double> perplexity;
  std::string tau;
  std::optional<Index> dimension;
  bool tensors = false;

  void declare(SettingList& list);
};

struct InformationSettings {
  CloudSettings cloud;

  void declare(SettingList& list);
};

struct GapSettings {
  CloudSettings cloud;
  std::vector<std::string> embeddings;
  std::optional<double> perplexity;
  double sharpest = 10;

  void declare(SettingList& list);
};

struct CloudResult {
  ArrayResult array;
  Index neighbours = 0;
  /// The points' mean information; or each embedding's gap.
  std::vector<double> values;
};

/// All are collective.
CloudResult measure_volumes(const VolumeSettings& settings, Runtime& runtime);
CloudResult measure_information(const InformationSettings& settings, Runtime& runtime);
CloudResult measure_gaps(const GapSettings& settings, Runtime& runtime);

}  // namespace infogeo::embedding
