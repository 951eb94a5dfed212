#include "engine/geometry/gaussian/calculus.hpp"

#include "engine/data/formula.hpp"
#include "engine/geometry/gaussian/point.hpp"
#include "engine/geometry/manifolds.hpp"

namespace infogeo::geometry {
namespace {

using GaussianOperation = GaussianSettings::Operation;

Parts gaussian_inner(const Operands& in) {
  const Matrix whitener = inverse_of_lower(cholesky(checked_gaussian(in[0]).covariance));
  const auto standard = [&](const Operand& operand) {
    const Gaussian vector = checked_gaussian_vector(operand);
    return joined(times(whitener, vector.mean),
                  flat(congruent(whitener, vector.covariance)) / std::numbers::sqrt2);
  };
  const Vector first = standard(in[1]);
  return {lone(first.dot(standard(in[2])))};
}

// Only the symmetric part of the partial derivatives acts on a change of the covariance.
Parts gaussian_gradient(const Operands& in) {
  const Matrix covariance = checked_gaussian(in[0]).covariance;
  const Gaussian partial = Gaussian::from(in[1].finite());
  return {Gaussian{times(covariance, partial.mean), 2 * congruent(covariance, partial.covariance)}.stored()};
}

Parts gaussian_derivative(const Operands& in) {
  const Matrix concentration = inverse_of_positive(checked_gaussian(in[0]).covariance);
  const Gaussian velocity = checked_gaussian_vector(in[1]);
  const Gaussian field = checked_gaussian_vector(in[2]);
  return {checked_gaussian_vector(in[3]).stored() +
          (exponential_symbols(concentration, velocity, field).stored() +
           mixture_symbols(velocity, field).stored()) /
              2};
}

ItemFormula full_formula(const GaussianSettings& settings, const Ranks& ranks) {
  ItemFormula formula;
  for (const std::string& name : given({settings.inputs.begin(), settings.inputs.end()})) {
    formula.inputs.emplace_back(name, ArrayForm{.item_rank = 2}, settings.arrays, ranks);
    gaussian_order(formula.inputs.back().array());
    formula.inputs.front().require_like(formula.inputs.back());
  }
  const bool is_inner = settings.operation == GaussianOperation::inner;
  formula.parts = {{"result", is_inner ? Shape{} : formula.inputs[0].array().item_shape()}};
  formula.compute = is_inner ? gaussian_inner : gaussian_gradient;
  if (settings.operation == GaussianOperation::derivative) formula.compute = gaussian_derivative;
  return formula;
}

/// A vector at N(0, S) is the symmetric V of the score x -> tr(V (x x^T - S)) / 2.
Parts compute_centred(const GaussianSettings& settings, const Operands& in) {
  const auto point = [&](const Operand& operand, bool as_concentration) {
    const Matrix stored = checked_positive(operand);
    return settings.concentrations == as_concentration ? stored : inverse_of_positive(stored);
  };
  if (settings.operation == GaussianOperation::score) {
    const Matrix covariance = point(in[0], false);
    const Matrix v = checked_symmetric(in[1]);
    const Vector& x = in[2].finite();
    return {lone((x.dot(times(v, x).col(0)) - v.cwiseProduct(covariance).sum()) / 2)};
  }
  if (settings.operation == GaussianOperation::transport) {
    const Matrix covariance = point(in[0], false);
    const Matrix stretch = times(point(in[1], true), covariance);
    const Matrix v = checked_symmetric(in[2]);
    return {flat(settings.connection == "mixture" ? congruent(stretch, v) : v)};
  }
  const Matrix base = point(in[0], true);
  if (!settings.inverse) return {flat(base - point(in[1], true))};
  const Matrix concentration = base - checked_symmetric(in[1]);
  const Matrix covariance = inverse_of_positive(concentration);
  if (!covariance.allFinite())
    no_result("lies outside the chart: the base's concentration less the vector is not positive definite");
  return {flat(settings.concentrations ? concentration : covariance)};
}

ItemFormula matrix_formula(const GaussianSettings& settings, const Ranks& ranks) {
  const GaussianOperation operation = settings.operation;
  const bool packs = operation == GaussianOperation::pack;
  const bool scores = operation == GaussianOperation::score;
  ItemFormula formula;
  Index d = 0;
  for (const std::string& name : given({settings.inputs.begin(), settings.inputs.end()})) {
    const std::size_t place = formula.inputs.size();
    const bool is_vector = (packs && place == 1) || (scores && place == 2);
    formula.inputs.emplace_back(name, ArrayForm{.item_rank = is_vector ? 1 : 2, .square = !is_vector},
                                settings.arrays, ranks);
    d = matrix_order(formula.inputs[0].array());
    require_item_shape(formula.inputs.back(), Shape(is_vector ? 1 : 2, d), formula.inputs[0]);
  }
  formula.parts = {{"result", scores ? Shape{} : Shape{d, packs ? d + 1 : d}}};
  if (packs) formula.rounding = formula.inputs[0].rounding();
  formula.compute = [&settings, packs, d](const Operands& in) -> Parts {
    if (!packs) return compute_centred(settings, in);
    return {Gaussian{in.size() > 1 ? in[1].finite() : Vector(Vector::Zero(d)), checked_symmetric(in[0])}
                .stored()};
  };
  return formula;
}

}  // namespace

void GaussianSettings::declare(SettingList& list) {
  const char* gaussians = "Gaussians, each (d, d + 1)";
  const char* centred = "Covariances of centred Gaussians";
  const std::map<Operation, std::vector<std::pair<const char*, const char*>>> arguments = {
      {Operation::pack, {{"covariances", "Each (d, d)"}, {"means", "Each (d); without them, 0"}}},
      {Operation::inner,
       {{"points", gaussians}, {"first", "Tangent vectors"}, {"second", "Tangent vectors"}}},
      {Operation::gradient,
       {{"points", gaussians}, {"partials", "A function's derivative in each entry of the point"}}},
      {Operation::derivative,
       {{"points", gaussians},
        {"velocities", "Of curves through them"},
        {"vectors", "A field along each curve"},
        {"rates", "The field's derivative in time"}}},
      {Operation::chart, {{"base", centred}, {"points", "The same; or with --inverse, vectors"}}},
      {Operation::transport,
       {{"from", centred}, {"to", centred}, {"vectors", "Symmetric matrices, as 'gaussian chart' gives"}}},
      {Operation::score,
       {{"base", centred},
        {"vectors", "Symmetric matrices, as 'gaussian chart' gives"},
        {"samples", "Each (d)"}}}};
  for (std::size_t place = 0; const auto& [name, help] : arguments.at(operation)) {
    Setting& setting = list.argument(name, inputs.at(place), help);
    if (place++ == 1 && operation == Operation::pack) setting.optional();
  }
  list.output(output, "The results: .h5, .npy, .csv or .csv.gz").required();
  if (operation == Operation::chart) list.flag("inverse", inverse, "From vectors back to points");
  if (operation == Operation::transport)
    list.choice("connection", connection, {"exponential", "mixture"}, "The two are dual");
  if (operation >= Operation::chart)
    list.flag("concentrations", concentrations, "Points are the inverses of covariances");
  list.include(arrays);
}

ArrayResult run_gaussian_operation(const GaussianSettings& settings, Runtime& runtime) {
  const std::array names = {"pack", "inner", "gradient", "derivative", "chart", "transport", "score"};
  const bool is_full =
      settings.operation != GaussianOperation::pack && settings.operation < GaussianOperation::chart;
  return apply_formula((is_full ? full_formula : matrix_formula)(settings, runtime.ranks()),
                       std::string("gaussian ") + names.at(static_cast<int>(settings.operation)), settings,
                       runtime);
}

}  // namespace infogeo::geometry
