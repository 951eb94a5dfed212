#include "drivers/commands/array_report.hpp"
#include "engine/geometry/covariance.hpp"
#include "engine/geometry/generate.hpp"
#include "engine/geometry/matrix_functions.hpp"
#include "engine/geometry/operations.hpp"

namespace infogeo::drivers {

std::vector<Command> spd_commands() {
  using namespace geometry;
  const auto function = [](const std::string& name, SpectralFunction::Kind kind, const char* summary,
                           const char* example) {
    return make_command("spd " + name, summary, example, write_array<FunctionSettings, apply_function>,
                        {.function = {kind}});
  };
  return {
      make_command("spd generate", "Make random symmetric positive definite matrices",
                   "-o cov.h5 --size 8 --count 600 --classes 3",
                   write_array<GenerateMatricesSettings, generate_matrices>),
      make_command("spd covariance", "Estimate a covariance matrix from each signal",
                   "signals.h5 --shrinkage oas -o estimates.h5",
                   write_array<CovarianceSettings, estimate_covariances>),
      function("log", SpectralFunction::log, "The logarithm of each matrix", "cov.h5 -o log.h5"),
      function("exp", SpectralFunction::exp, "The exponential of each symmetric matrix", "log.h5 -o exp.npy"),
      function("sqrt", SpectralFunction::sqrt, "The square root of each matrix", "cov.h5 -o sqrt.h5"),
      function("invsqrt", SpectralFunction::inverse_sqrt, "The inverse square root of each matrix",
               "cov.h5 -o whiteners.h5"),
      function("pow", SpectralFunction::power, "A power of each matrix",
               "cov.h5 --exponent -1 -o inverses.h5"),
      make_command("spd transport-map",
                   "The optimal-transport map between centred Gaussians: the T with T A T = B",
                   "cov.h5 sqrt.h5 -o maps.h5", write_array<OperationSettings, run_operation>,
                   {.operation = Operation::transport_map}),
  };
}

}  // namespace infogeo::drivers
