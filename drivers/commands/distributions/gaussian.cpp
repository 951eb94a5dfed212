#include <array>
#include <map>

#include "drivers/commands/array_report.hpp"
#include "engine/data/formula.hpp"
#include "engine/geometry/gaussian/calculus.hpp"
#include "engine/geometry/manifolds.hpp"

namespace infogeo::drivers {
namespace {

struct GaussianSettings {
  enum class Operation { pack, inner, gradient, derivative, chart, transport, score };

  Operation operation = Operation::pack;
  std::string name;  // the command's
  std::array<Source, 4> inputs;
  geometry::FlatConnection connection = geometry::FlatConnection::exponential;
  bool concentrations = false;
  bool inverse = false;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list) {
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
    for (std::size_t place = 0; const auto& [argument, help] : arguments.at(operation)) {
      Setting& setting = list.argument(argument, inputs.at(place), help);
      if (place++ == 1 && operation == Operation::pack) setting.optional();
    }
    list.output(output, "The results: .h5, .npy, .csv or .csv.gz").required();
    if (operation == Operation::chart) list.flag("inverse", inverse, "From vectors back to points");
    if (operation == Operation::transport) list.choice("connection", connection, "The two are dual");
    if (operation >= Operation::chart)
      list.flag("concentrations", concentrations, "Points are the inverses of covariances");
    list.include(arrays);
  }
};

using GaussianOperation = GaussianSettings::Operation;

/// Opens the inputs of a command whose items are all (d, d + 1).
ItemFormula open_gaussians(const GaussianSettings& settings, const Ranks& ranks) {
  ItemFormula formula;
  for (const Source& source : settings.inputs) {
    if (source.empty()) continue;
    formula.inputs.emplace_back(source, ArrayForm{.item_rank = 2}, settings.arrays, ranks);
    geometry::gaussian_order(formula.inputs.back().array());
    formula.inputs.front().require_like(formula.inputs.back());
  }
  const bool is_inner = settings.operation == GaussianOperation::inner;
  formula.parts = {{"result", is_inner ? Shape{} : formula.inputs[0].array().item_shape()}};
  return formula;
}

/// Opens the inputs of a command whose items are (d, d) matrices, and perhaps vectors of d entries.
ItemFormula open_covariances(const GaussianSettings& settings, const Ranks& ranks) {
  const GaussianOperation operation = settings.operation;
  const bool packs = operation == GaussianOperation::pack;
  const bool scores = operation == GaussianOperation::score;
  ItemFormula formula;
  Index d = 0;
  for (const Source& source : settings.inputs) {
    if (source.empty()) continue;
    const std::size_t place = formula.inputs.size();
    const bool is_vector = (packs && place == 1) || (scores && place == 2);
    formula.inputs.emplace_back(source, ArrayForm{.item_rank = is_vector ? 1 : 2, .square = !is_vector},
                                settings.arrays, ranks);
    d = geometry::matrix_order(formula.inputs[0].array());
    require_item_shape(formula.inputs.back(), Shape(is_vector ? 1 : 2, d), formula.inputs[0]);
  }
  formula.parts = {{"result", scores ? Shape{} : Shape{d, packs ? d + 1 : d}}};
  if (packs) formula.rounding = formula.inputs[0].rounding();
  return formula;
}

Vector compute_on_gaussians(const GaussianSettings& settings, const Operands& in) {
  const geometry::CentredGaussians centred(settings.concentrations);
  switch (settings.operation) {
    case GaussianOperation::inner:
      return lone(geometry::gaussian_inner(in[0], in[1], in[2]));
    case GaussianOperation::gradient:
      return geometry::gaussian_gradient(in[0], in[1]).stored();
    case GaussianOperation::derivative:
      return geometry::gaussian_derivative(in[0], in[1], in[2], in[3]);
    case GaussianOperation::chart:
      return flat(settings.inverse ? centred.from_chart(in[0], in[1]) : centred.to_chart(in[0], in[1]));
    case GaussianOperation::transport:
      return flat(centred.transport(in[0], in[1], in[2], settings.connection));
    case GaussianOperation::score:
      return lone(centred.score(in[0], in[1], in[2]));
    case GaussianOperation::pack:
      break;
  }
  geometry::Gaussian packed{in.size() > 1 ? in[1].finite() : Vector(), geometry::checked_symmetric(in[0])};
  if (in.size() == 1) packed.mean.setZero(packed.covariance.rows());
  return packed.stored();
}

ArrayResult run_gaussian_operation(const GaussianSettings& settings, Runtime& runtime) {
  const bool has_means =
      settings.operation != GaussianOperation::pack && settings.operation < GaussianOperation::chart;
  ItemFormula formula = (has_means ? open_gaussians : open_covariances)(settings, runtime.ranks());
  formula.compute = [&](const Operands& in) -> Parts { return {compute_on_gaussians(settings, in)}; };
  return apply_formula(formula, settings.name, settings, runtime);
}

}  // namespace

std::vector<Command> gaussian_commands() {
  using enum GaussianSettings::Operation;
  const auto command = [](const std::string& name, GaussianSettings::Operation which, const char* summary,
                          const char* example) {
    return make_command("gaussian " + name, summary, example,
                        write_array<GaussianSettings, run_gaussian_operation>, {which, "gaussian " + name});
  };
  return {
      command("pack", pack, "Covariances and means as points for --on gaussian", "cov.h5 -o gaussians.h5"),
      command("inner", inner, "The Fisher metric on two tangent vectors",
              "gaussians.h5 gaussians.h5 gaussians.h5 -o inner.csv"),
      command("gradient", gradient, "The Riemannian gradient, from partial derivatives",
              "gaussians.h5 gaussians.h5 -o gradient.h5"),
      command("derivative", derivative, "Levi-Civita's derivative of a field along a curve",
              "gaussians.h5 gradient.h5 gradient.h5 gradient.h5 -o derivative.h5"),
      command("chart", chart, "Centred Gaussians in the exponential chart at a base, or back",
              "mean.h5 cov.h5 -o chart.h5"),
      command("transport", transport, "Exponential or mixture transport between centred Gaussians",
              "mean.h5 cov.h5 chart.h5 --connection mixture -o carried.h5"),
      command("score", score, "A centred Gaussian's tangent vector as a function of samples",
              "mean.h5 chart.h5 x.csv -o score.csv"),
  };
}

}  // namespace infogeo::drivers
