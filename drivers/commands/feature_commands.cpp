#include <fmt/format.h>

#include "drivers/commands/array_report.hpp"
#include "engine/features/commands.hpp"

namespace infogeo::drivers {
namespace {

Report report_blur(const features::BlurSettings& settings, Runtime& runtime) {
  return describe_array(features::blur_subspaces(settings, runtime), settings.pixels.output, runtime);
}

Report report_projection(const features::ProjectionSettings& settings, Runtime& runtime) {
  const features::ProjectionResult result = features::project_features(settings, runtime);
  Report report = describe_array(result.array, settings.output, runtime);
  if (!result.fit) return report;
  const auto [sample, principal, learned] = *result.fit;
  report.json.update({{"sample", sample}, {"training_accuracy", learned}, {"pca_accuracy", principal}});
  report.text += fmt::format(
      "Of the {} items learned from, {:.1f}% have their nearest neighbour's class; on principal axes, "
      "{:.1f}%\n",
      sample, 100 * learned, 100 * principal);
  return report;
}

}  // namespace

std::vector<Command> feature_commands() {
  using namespace features;
  return {
      make_command("features regions", "Covariance descriptors of regions in images",
                   "photos/ --windows 100 -o regions.h5", write_array<RegionSettings, region_covariances>),
      make_command("features pixels", "Images as one grey array", "photos/ --size 24,24 -o pixels.h5",
                   write_array<PixelSettings, grey_pixels>),
      make_command("features blur", "Images as subspaces that blur changes little",
                   "photos/ --size 24,24 --kernel 3 -o blur.h5", report_blur),
      make_command("features sets", "Sets of images or vectors as subspaces",
                   "pixels.h5 --groups pixels.h5:/labels --dimension 2 -o sets.h5",
                   write_array<SetSettings, set_subspaces>),
      make_command("features dynamics", "Time series as the subspaces of linear dynamical models",
                   "series.h5 --sample-axis 1 --order 2 -o systems.h5",
                   write_array<DynamicsSettings, dynamical_models>),
      make_command("features outlines", "Curves with evenly spaced points",
                   "curves.h5 --closed --points 50 -o outlines.h5",
                   write_array<OutlineSettings, resample_outlines>),
      make_command("features landmarks", "Landmarks as subspaces that affine maps do not change",
                   "outlines.h5 -o subspaces.h5", write_array<LandmarkSettings, landmark_subspaces>),
      make_command("features project", "Learn an orthonormal projection that keeps classes apart",
                   "pixels.h5 pixels.h5:/labels --dimension 2 -o projected.h5", report_projection),
  };
}

}  // namespace infogeo::drivers
