// The `spd` commands.

#include "drivers/commands/array_report.hpp"
#include "drivers/commands/geometry/commands.hpp"
#include "drivers/commands/geometry/options.hpp"
#include "engine/data/result_stream.hpp"
#include "engine/geometry/spd/arrays.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/numbers.hpp"

namespace infogeo::drivers {
namespace {

using namespace geometry;

struct GenerateSettings {
  Sink output;
  RandomMatrices matrices;

  void declare(SettingList& list) {
    list.output(output, "The matrices, and their /labels if there are classes: .h5, .npy, .csv or .csv.gz")
        .required();
    list.integer("size", matrices.size, {1, largest_matrix}, "Rows of a matrix");
    list.integer("count", matrices.count, {1, Index{1} << 34}, "Number of matrices");
    list.real("condition", matrices.condition, {1, 1e14},
              "The most that a matrix's eigenvalues differ by, about its class's centre");
    list.integer("classes", matrices.classes, {1, 1000}, "Number of classes");
    list.choice("precision", matrices.precision, {Precision::f32, Precision::f64}, "Of the result");
  }
};

Report generate(const GenerateSettings& settings, Runtime& runtime) {
  const ArrayResult result =
      generate_matrices(settings.matrices, settings.output, provenance(settings, "generate", {}), runtime);
  return describe_array(result, settings.output, runtime);
}

struct CovarianceSettings {
  Source input;
  Sink output;
  std::string shrinkage = "0";
  SampleAxis sample_axis = SampleAxis::automatic;
  bool unbiased = false;
  ArraySettings arrays;

  void declare(SettingList& list) {
    list.argument("signals", input, "An array of shape (batch, channels, samples)");
    list.output(output, "The matrices: .h5, .npy, .csv or .csv.gz").required();
    list.text("shrinkage", shrinkage, "ledoit-wolf|oas|FRACTION",
              "How far to move each matrix towards (trace / n) I");
    list.choice("sample-axis", sample_axis, "Of a signal; auto is last, unless that is the shorter axis");
    list.flag("unbiased", unbiased, "Divide by one less than the number of samples");
    list.include(arrays);
  }
};

std::variant<double, ShrinkageEstimator> parse_shrinkage(const std::string& text) {
  if (const auto estimator = choice_named<ShrinkageEstimator>(text)) return *estimator;
  const std::optional<double> fraction = parse_number<double>(text);
  if (fraction && *fraction >= 0 && *fraction <= 1) return *fraction;
  throw input_error("{} must be ledoit-wolf, oas or a number from 0 to 1, not '{}'", key("shrinkage"), text);
}

Report estimate(const CovarianceSettings& settings, Runtime& runtime) {
  const Items signals(settings.input, {.item_rank = 2}, settings.arrays, runtime.ranks());
  const CovarianceEstimator estimator{signal_shape(signals.array(), settings.sample_axis),
                                      parse_shrinkage(settings.shrinkage), settings.unbiased};
  const ArrayResult result = estimate_covariances(signals, estimator, settings.arrays, settings.output,
                                                  provenance(settings, "covariance", {signals}), runtime);
  return describe_array(result, settings.output, runtime);
}

struct FunctionSettings {
  std::string name;
  SpectralFunction function;
  Source input;
  Sink output;
  ArraySettings arrays;
  Regularisation regularisation;

  void declare(SettingList& list) {
    list.argument("array", input,
                  function.needs_positive() ? "Symmetric positive definite matrices" : "Symmetric matrices");
    list.output(output, "The results: .h5, .npy, .csv or .csv.gz").required();
    if (function.kind == SpectralFunction::power)
      list.real("exponent", function.exponent, {-1e6, 1e6}, "The power").required();
    if (function.needs_positive()) list.include(regularisation);
    list.include(arrays);
  }
};

Report apply(const FunctionSettings& settings, Runtime& runtime) {
  const Items matrices(settings.input, {.item_rank = 2, .square = true}, settings.arrays, runtime.ranks());
  const ArrayResult result =
      apply_function(matrices, settings.function, settings.regularisation, settings.arrays, settings.output,
                     provenance(settings, settings.name, {matrices}), runtime);
  return describe_array(result, settings.output, runtime);
}

}  // namespace

std::vector<Command> spd_commands() {
  const auto function = [](const std::string& name, SpectralFunction::Kind kind, const char* summary,
                           const char* example) {
    return make_command("spd " + name, summary, example, apply, {.name = name, .function = {kind}});
  };
  return {
      make_command("spd generate", "Make random symmetric positive definite matrices",
                   "-o cov.h5 --size 8 --count 600 --classes 3", generate),
      make_command("spd covariance", "Estimate a covariance matrix from each signal",
                   "signals.h5 --shrinkage oas -o estimates.h5", estimate),
      function("log", SpectralFunction::log, "The logarithm of each matrix", "cov.h5 -o log.h5"),
      function("exp", SpectralFunction::exp, "The exponential of each symmetric matrix", "log.h5 -o exp.npy"),
      function("sqrt", SpectralFunction::sqrt, "The square root of each matrix", "cov.h5 -o sqrt.h5"),
      function("invsqrt", SpectralFunction::inverse_sqrt, "The inverse square root of each matrix",
               "cov.h5 -o whiteners.h5"),
      function("pow", SpectralFunction::power, "A power of each matrix",
               "cov.h5 --exponent -1 -o inverses.h5"),
      transport_map_command(),
  };
}

}  // namespace infogeo::drivers
