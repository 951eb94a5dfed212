#include "drivers/commands/geometry/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "engine/geometry/manifolds.hpp"

namespace infogeo::geometry {
namespace {

/// Such as "affine on spd; fisher-rao on gaussian and simplex".
std::string describe_default_metrics() {
  std::map<Metric, std::vector<std::string>> manifolds;
  for (const ManifoldKind& kind : manifold_kinds()) {
    if (const std::optional<Metric> metric = kind.default_metric())
      manifolds[*metric].emplace_back(kind.name);
  }
  std::vector<std::string> clauses;
  for (const auto& [metric, names] : manifolds)
    clauses.push_back(fmt::format("{} on {}", metric, fmt::join(names, " and ")));
  return fmt::to_string(fmt::join(clauses, "; "));
}

}  // namespace

void declare(SettingList& list, Regularisation& settings) {
  list.real("ridge", settings.ridge, {0},
            "Add this to each matrix's diagonal, or on a simplex to each entry");
  list.real(
      "shrinkage", settings.shrinkage, {0, 1},
      "First move each matrix this fraction of the way to (trace / n) I, or each row to the uniform one");
}

void declare(SettingList& list, ShapeSettings& settings) {
  list.flag("closed", settings.is_closed,
            "kendall, curve: the points go round an outline, and may start anywhere on it");
  list.real("stretch", settings.stretch, {1e-6, 1e6}, "curve: the weight of changes in speed")
      .by_default("0.25");
  list.real("bend", settings.bend, {1e-6, 1e6}, "curve: the weight of changes in direction").by_default("1");
  list.real("span", settings.span, {1e-30, 1e30},
            "density, warp: the length of the interval that is sampled evenly")
      .by_default("1");
}

void declare(SettingList& list, ManifoldSettings& settings) {
  list.choice("on", settings.on, "The manifold").required();
  list.choice("metric", settings.metric, "Its metric, or a divergence; affine is pyRiemann's riemann")
      .by_default(describe_default_metrics())
      .value = [&settings] {
    const std::optional<Metric> chosen = settings.metric_or_default();
    return std::string(chosen ? name_of(*chosen) : "");
  };
  list.real("alpha", settings.alpha, {-100, 100},
            "Of --metric alpha: -1 is KL(first, second), and 1 its reverse")
      .by_default("0");
  list.include(settings.regularisation);
  list.flag("normalise", settings.rows.normalise,
            "Move points onto the manifold however far off they are, as counts are from the simplex")
      .or_named("normalize");
  list.include(settings.shapes);
  list.integer("item-axes", settings.item_axes, {1, 32},
               "euclidean: how many of an array's axes make one point")
      .by_default("what the file records, or 1");
}

void declare(SettingList& list, RowRules& settings, bool may_be_signed) {
  list.flag("normalise", settings.normalise, "Divide rows of probabilities by their sums, whatever those are")
      .or_named("normalize");
  if (may_be_signed)
    list.flag("signed", settings.is_signed, "Points may have negative entries; they still sum to 1");
}

void declare(SettingList& list, Pairing& settings) {
  list.flag("pairwise", settings.pairwise, "From each of the first to each of the second");
  list.integer("nearest", settings.nearest, {1, 1 << 20},
               "From each of the first to this many of the second, with their /indices")
      .by_default("row by row");
}

void declare(SettingList& list, CacheSettings& settings) {
  list.integer("cache", settings.mebibytes, {0, Index{1} << 40},
               "MiB that a rank may keep of an input; a larger one is read again in each pass")
      .by_default("1024, or a third of a GPU's free memory")
      .operational();
}

void declare(SettingList& list, MeanSettings& settings) {
  list.real("tolerance", settings.tolerance, {0, 1},
            "A mean is found when its gradient is this fraction of the points' spread")
      .by_default("1e-12; 1e-6 in f32; 0.05 on curve");
  list.integer("iterations", settings.iterations, {1, 1'000'000}, "The most passes for a mean");
  list.integer("starts", settings.starts, {1, 1'000'000},
               "Where a mean could be a local one, take the best of this many descents")
      .by_default("until several agree on the best");
}

void declare(SettingList& list, UserFunctionSettings& settings, const std::string& help) {
  list.accepts(settings.callers);
  list.text("command", settings.command, "'PROGRAM ARGS'", help).by_default("none");
}

void declare(SettingList& list, ClassifierSettings& settings) {
  list.include(settings.manifold);
  list.choice("method", settings.method, "The class of the nearest mean, or of most of the k nearest points");
  list.integer("k", settings.neighbours, {1, 1 << 20}, "knn: how many points vote");
}

}  // namespace infogeo::geometry
