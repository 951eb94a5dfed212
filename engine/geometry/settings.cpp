#include "engine/geometry/settings.hpp"

namespace infogeo::geometry {

void ArraySettings::declare(SettingList& list) {
  list.choice("batch-axis", batch_axis, {"first", "last"}, "Which axis of the inputs counts the items");
  list.choice("precision", precision, {"input", "f32", "f64"}, "Of the arithmetic and the result");
  list.choice("on-error", on_error, {"fail", "nan"},
              "At a bad item: stop and name it, or do the rest and write /status");
}

void Regularisation::declare(SettingList& list) {
  list.real("ridge", ridge, {0}, "Add this to each matrix's diagonal, in its own units");
  list.real("shrinkage", shrinkage, {0, 1},
            "First move each matrix this fraction of the way to (trace / n) I");
}

void ManifoldSettings::declare(SettingList& list) {
  list.choice("on", on, {"spd"}, "The manifold").required();
  list.choice("metric", metric, {"affine", "fisher-rao", "log-euclidean", "wasserstein"},
              "Its metric; affine is pyRiemann's riemann");
  regularisation.declare(list);
}

void CacheSettings::declare(SettingList& list) {
  list.integer("cache", mebibytes, {0, Index{1} << 40},
               "MiB that a rank may keep of an input; a larger one is read again in each pass")
      .by_default("1024, or a third of a GPU's free memory")
      .operational();
}

void MeanSettings::declare(SettingList& list) {
  list.real("tolerance", tolerance, {0, 1},
            "A mean is found when its gradient is this fraction of the points' spread")
      .by_default("1e-12, or 1e-6 in f32");
  list.integer("iterations", iterations, {1, 1'000'000}, "The most passes for a mean");
}

}  // namespace infogeo::geometry
