#include "engine/maths/special.hpp"

#include <boost/math/special_functions/polygamma.hpp>

namespace infogeo {
namespace {

namespace math = boost::math::policies;
using Quiet = math::policy<math::promote_double<false>, math::overflow_error<math::ignore_error>,
                           math::evaluation_error<math::ignore_error>>;

}  // namespace

double log_gamma(double x) { return x > 0 && std::isfinite(x) ? boost::math::lgamma(x, Quiet()) : NAN; }

double polygamma(int order, double x) {
  return x > 0 && std::isfinite(x) ? boost::math::polygamma(order, x, Quiet()) : NAN;
}

}  // namespace infogeo
