// Time series, sets and landmarks as points on the Grassmannian (Turaga, Veeraraghavan, Srivastava and
// Chellappa, 2011).

#include <fmt/format.h>

#include "engine/data/whole_array.hpp"
#include "engine/features/sequences.hpp"
#include "engine/maths/decompositions.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::features {
namespace {

/// What the samples' rounding amounts to beside their spread, which centring may make far smaller than they
/// are.
double rounding_after_centring(const Matrix& samples, double epsilon) {
  const double spread = centred(samples).cwiseAbs().maxCoeff();
  return spread == 0 ? 1 : epsilon * samples.cwiseAbs().maxCoeff() / spread;
}

Matrix subspace_of(const Matrix& samples, bool centre, Index dimension, double epsilon, const char* what) {
  if (!centre) return leading_subspace(samples.transpose(), dimension, epsilon, what);
  return leading_subspace(centred(samples).transpose(), dimension, rounding_after_centring(samples, epsilon),
                          what);
}

/// Frames are C z, and the next state is A z (Doretto, Chiuso, Wu and Soatto, 2003).
Parts linear_system(const Matrix& samples, const DynamicsSettings& settings, Index delays, double epsilon) {
  const Index d = settings.order;
  const Index count = samples.rows() - delays + 1;
  if (count <= d)
    refuse_source(Status::not_positive, fmt::format("has {} samples, and {} {} needs {}", samples.rows(),
                                                    key("order"), d, d + delays));
  Matrix frames(count, delays * samples.cols());
  for (Index lag = 0; lag < delays; ++lag)
    frames.middleCols(lag * samples.cols(), samples.cols()) = samples.middleRows(lag, count);
  const Matrix observation = subspace_of(frames, settings.centre, d, epsilon, "frames");
  const Matrix states = times(settings.centre ? centred(frames) : frames, observation);

  const SingularSystem before = singular_system(states.topRows(count - 1));
  const Index rank = before.rank(1e-14);
  const Matrix transition =
      times(times(states.bottomRows(count - 1).transpose(), before.left.leftCols(rank)),
            before.values.head(rank).cwiseInverse().asDiagonal() * before.right.leftCols(rank).transpose());
  const Index p = observation.rows();
  Matrix observability(settings.blocks * p, d);
  observability.topRows(p) = observation;
  for (Index block = 1; block < settings.blocks; ++block)
    observability.middleRows(block * p, p) = times(observability.middleRows((block - 1) * p, p), transition);
  return {flat(extended_basis(observability, d)), flat(transition), flat(observation)};
}

constexpr const char* subspace_output = "An orthonormal basis for each: .h5, .npy, .csv or .csv.gz";

}  // namespace

void DynamicsSettings::declare(SettingList& list) {
  sequences.declare(list, "time series", "none");
  list.output(output,
              "A basis for each, its /transition and /observation matrices: .h5, .npy, .csv or .csv.gz")
      .required();
  list.integer("order", order, {1, 1024}, "The dimension of the hidden state");
  list.integer("blocks", blocks, {1, 1024}, "Of the observability matrix");
  list.integer("delays", delays, {1, 1024}, "Stack this many samples into a frame")
      .by_default("the fewest that the order needs");
  list.flag("centre", centre, "Subtract each series' mean frame").or_named("center");
  list.include(arrays);
}

void SetSettings::declare(SettingList& list) {
  sequences.declare(list, "sets", "1, or 0 for a table");
  list.output(output, subspace_output).required();
  list.integer("dimension", dimension, {1, INT32_MAX}, "Of the subspace that fits each set best");
  list.flag("centre", centre, "Subtract each set's mean").or_named("center");
  list.include(arrays);
}

void LandmarkSettings::declare(SettingList& list) {
  list.argument("landmarks", landmarks, "Shapes, each with a row of coordinates for each landmark");
  list.output(output, subspace_output).required();
  list.include(arrays);
}

ArrayResult dynamical_models(const DynamicsSettings& settings, Runtime& runtime) {
  const Sequences series(settings.sequences, false, settings.arrays, runtime.ranks());
  const Index d = settings.order;
  const Index delays = settings.delays.value_or(ceil_div(d, series.width()));
  const Index p = delays * series.width();
  if (p < d)
    throw InputError(fmt::format("frames have {} values, too few for {} {}\nGive more {}.", p, key("order"),
                                 d, key("delays")));
  const Extraction extraction = series.extraction(
      {{"result", {settings.blocks * p, d}}, {"transition", {d, d}}, {"observation", {p, d}}},
      [&](const Matrix& samples) { return linear_system(samples, settings, delays, series.epsilon()); });
  return extract(series.sources(), extraction, settings.output, settings.arrays,
                 recorded_operation(settings, "dynamics"), runtime);
}

ArrayResult set_subspaces(const SetSettings& settings, Runtime& runtime) {
  const Sequences sets(settings.sequences, true, settings.arrays, runtime.ranks());
  if (settings.dimension > sets.width())
    throw InputError(fmt::format("samples have {} values, too few for {} {}", sets.width(), key("dimension"),
                                 settings.dimension));
  const Extraction extraction =
      sets.extraction({{"result", {sets.width(), settings.dimension}}}, [&](const Matrix& samples) {
        return Parts{
            flat(subspace_of(samples, settings.centre, settings.dimension, sets.epsilon(), "samples"))};
      });
  return extract(sets.sources(), extraction, settings.output, settings.arrays,
                 recorded_operation(settings, "sets"), runtime);
}

ArrayResult landmark_subspaces(const LandmarkSettings& settings, Runtime& runtime) {
  const Items items(settings.landmarks, {.item_rank = 2}, settings.arrays, runtime.ranks());
  const Shape shape = items.array().item_shape();
  if (shape[1] < 1 || shape[0] < shape[1] + 2)
    throw InputError(fmt::format(
        "the shapes of {} have {} landmarks of {} coordinates, so all are affinely alike\nGive a row "
        "for each landmark, and at least 2 more rows than columns.",
        items.array().name(), shape[0], shape[1]));
  const ItemFormula formula{
      {items}, {{"result", shape}}, [&](const Operands& operands) {
        const Matrix points = unflat(operands[0].finite(), shape[0]);
        const double epsilon = rounding_after_centring(points, operands[0].epsilon);
        return Parts{flat(leading_subspace(centred(points), shape[1], epsilon, "coordinates"))};
      }};
  return apply_formula(formula, "landmarks", settings, runtime);
}

}  // namespace infogeo::features
