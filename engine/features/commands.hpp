#pragma once

// From images, time series and landmarks to points on manifolds.

#include "engine/data/array_settings.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::features {

struct ImageSettings {
  std::vector<std::string> inputs;
  std::string labels;

  void declare(SettingList& list);
};

/// How an array divides into sequences of samples.
struct SequenceSettings {
  std::string samples;
  std::string offsets;
  std::string groups;
  std::string labels;
  std::optional<Index> sample_axis;

  void declare(SettingList& list, const char* what, const char* usual_axis);
};

struct RegionSettings {
  ImageSettings images;
  std::string channels = "texture";
  std::string crop;
  std::optional<Index> tile;
  std::optional<Index> windows;
  Index smallest = 16;
  Index largest = 128;
  std::string boxes;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list);
};

struct PixelSettings {
  ImageSettings images;
  std::string size;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list);
};

struct BlurSettings {
  PixelSettings pixels;
  Index kernel = 5;

  void declare(SettingList& list);
};

struct DynamicsSettings {
  SequenceSettings sequences;
  Index order = 2;
  Index blocks = 5;
  std::optional<Index> delays;
  bool centre = false;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list);
};

struct SetSettings {
  SequenceSettings sequences;
  Index dimension = 5;
  bool centre = false;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list);
};

struct OutlineSettings {
  SequenceSettings sequences;
  Index points = 100;
  bool is_closed = false;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list);
};

struct LandmarkSettings {
  std::string landmarks;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list);
};

struct ProjectionSettings {
  std::string items;
  std::string labels;
  std::string projection;
  Index dimension = 2;
  Index iterations = 100;
  Index sample = 2000;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list);
};

/// Shares of a sample whose nearest neighbour has their class.
struct ProjectionReport {
  Index sample = 0;
  double by_principal_axes = 0;
  double learned = 0;
};

struct ProjectionResult {
  ArrayResult array;
  std::optional<ProjectionReport> fit;
};

/// All are collective.
ArrayResult region_covariances(const RegionSettings& settings, Runtime& runtime);
ArrayResult grey_pixels(const PixelSettings& settings, Runtime& runtime);
ArrayResult blur_subspaces(const BlurSettings& settings, Runtime& runtime);
ArrayResult dynamical_models(const DynamicsSettings& settings, Runtime& runtime);
ArrayResult set_subspaces(const SetSettings& settings, Runtime& runtime);
ArrayResult resample_outlines(const OutlineSettings& settings, Runtime& runtime);
ArrayResult landmark_subspaces(const LandmarkSettings& settings, Runtime& runtime);
ProjectionResult project_features(const ProjectionSettings& settings, Runtime& runtime);

}  // namespace infogeo::features
