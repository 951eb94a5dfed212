#include <fmt/format.h>
#include <fmt/ranges.h>

#include "drivers/commands/array_report.hpp"
#include "engine/geometry/families/commands.hpp"
#include "engine/geometry/gaussian/calculus.hpp"
#include "engine/geometry/simplex/bundle.hpp"
#include "engine/geometry/simplex/flows.hpp"

namespace infogeo::drivers {
namespace {

Report report_family_fit(const geometry::FitSettings& settings, Runtime& runtime) {
  const geometry::FitResult result = geometry::fit_family(settings, runtime);
  Report report = describe_array(result.array, settings.output, runtime);
  report.json.update({{"parameters", result.parameters},
                      {"log_likelihood", result.log_likelihood},
                      {"gradient_norm", result.gradient_norm}});
  if (result.parameters.size() <= 20)
    report.text += fmt::format("The most likely {} parameters are {:.6g}.\n", settings.family.coordinates,
                               fmt::join(result.parameters, ", "));
  report.text += fmt::format("The mean log-likelihood is {:.6g} nats.\n", result.log_likelihood);
  return report;
}

}  // namespace

std::vector<Command> gaussian_commands() {
  using namespace geometry;
  using enum GaussianSettings::Operation;
  const auto command = [](const std::string& name, GaussianSettings::Operation which, const char* summary,
                          const char* example) {
    return make_command("gaussian " + name, summary, example,
                        write_array<GaussianSettings, run_gaussian_operation>, {.operation = which});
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

std::vector<Command> simplex_commands() {
  using namespace geometry;
  using enum BundleSettings::Operation;
  const auto command = [](const std::string& name, BundleSettings::Operation which, const char* summary,
                          const char* example) {
    return make_command("simplex " + name, summary, example,
                        write_array<BundleSettings, run_bundle_operation>, {.operation = which});
  };
  return {
      command("polarization", polarization, "The polarization measure of rows of probabilities",
              "p.csv -o polarization.csv"),
      command("score", score, "The scores of curves, from their velocities",
              "p.csv velocities.csv -o scores.h5"),
      command("gradient", gradient, "The statistical gradient, from partial derivatives",
              "p.csv partials.csv -o steepest.h5"),
      command("geodesic", geodesic, "A point on an exponential or mixture geodesic",
              "p.csv q.csv --at 0.25 -o between.csv"),
      command("transport", transport, "Exponential or mixture transport of scores",
              "p.csv q.csv scores.h5 --connection mixture -o scores_at_q.h5"),
      make_command("simplex flow", "The gradient flow of a function of probabilities",
                   "p.csv --objective polarization --ascend --time 5 --samples 50 -o flow.h5",
                   write_array<FlowSettings, follow_flow>),
      make_command("simplex polytope",
                   "The natural or plain gradient flow of a mean on the marginal polytope",
                   "statistics.csv values.csv --time 5 -o polytope.h5",
                   write_array<PolytopeSettings, follow_polytope_flow>),
  };
}

std::vector<Command> family_commands() {
  using namespace geometry;
  using enum FamilySettings::Operation;
  const auto command = [](const std::string& name, FamilySettings::Operation which, const char* summary,
                          const char* example) {
    return make_command("family " + name, summary, example, write_array<FamilySettings, run_family_operation>,
                        {.operation = which});
  };
  return {
      make_command("family fit", "An exponential family's most likely member, by natural gradient",
                   "samples.csv --family gamma -o fit.h5", report_family_fit),
      command("convert", convert, "Source, natural and expectation parameters, with both potentials",
              "fit.h5 --family gamma --to expectation -o eta.h5"),
      command("fisher", fisher, "The Fisher matrix", "fit.h5 --family gamma -o information.h5"),
      command("connection", connection, "The symbols of an alpha-connection and of its dual",
              "fit.h5 --family gamma --alpha 1 -o symbols.h5"),
      command("jeffreys", jeffreys, "The logarithm of Jeffreys' prior", "fit.h5 --family gamma -o prior.h5"),
      command("bound", bound, "The Cramer-Rao bound on an unbiased estimator's covariance",
              "fit.h5 --family gamma --samples 100 -o bound.h5"),
      command("gradient", gradient, "The natural gradient, from partial derivatives",
              "p.csv partials.csv --family dirichlet -o natural.h5"),
      command("geodesic", geodesic, "A point on a geodesic of an alpha-connection",
              "p.csv q.csv --family dirichlet -o midpoint.csv"),
      make_command("family divergence",
                   "Divergences and distances: row by row, all with all, or to the nearest",
                   "p.csv q.csv --family dirichlet --kind fisher-rao -o apart.csv",
                   write_array<DivergenceSettings, measure_divergences>),
  };
}

}  // namespace infogeo::drivers
