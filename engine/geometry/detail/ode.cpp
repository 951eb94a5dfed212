#include "engine/geometry/detail/ode.hpp"

#include <boost/numeric/odeint/stepper/controlled_runge_kutta.hpp>
#include <boost/numeric/odeint/stepper/runge_kutta_fehlberg78.hpp>
#include <vector>

namespace infogeo::geometry {

Vector integrate(const Field& field, const Vector& start, double time, double tolerance, Index most_steps) {
  namespace odeint = boost::numeric::odeint;
  using State = std::vector<double>;
  using Stepper = odeint::controlled_runge_kutta<odeint::runge_kutta_fehlberg78<State>>;
  const Index size = start.size();
  const double sign = std::copysign(1.0, time);
  bool is_finite = true;
  const auto system = [&](const State& state, State& rate, double /*time*/) {
    const Vector x = Vector::Map(state.data(), size);
    is_finite = is_finite && x.allFinite();
    Vector::Map(rate.data(), size) = is_finite ? Vector(sign * field(x)) : nan_vector(size);
  };
  Stepper stepper(Stepper::error_checker_type(tolerance, tolerance));
  State state(start.begin(), start.end());
  State next = state;
  double left = std::abs(time);
  double step = std::min(left, 0.1);
  for (Index tries = 0; left > 0; ++tries) {
    if (tries == most_steps || step < 1e-15 * (std::abs(time) - left) || step == 0) return nan_vector(size);
    const double tried = step = std::min(step, left);
    double now = 0;
    is_finite = true;
    const bool is_accurate = stepper.try_step(system, state, now, next, step) == odeint::success;
    if (!is_finite || !Vector::Map(next.data(), size).allFinite()) {
      step = tried / 4;
    } else if (is_accurate) {
      state = next;
      left -= tried;
    }
  }
  return Vector::Map(state.data(), size);
}

}  // namespace infogeo::geometry
