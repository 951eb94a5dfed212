#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/core/device.hpp"

namespace infogeo {

/// A built-in objective of one dimension, with its tables on a device.
class TestFunction {
 public:
  virtual ~TestFunction() = default;

  /// Queued on the device's stream. A point's value depends on it alone, not on its neighbours or their
  /// number.
  virtual void evaluate(View<const double, 2> points, double* values) = 0;
};

struct TestProblem {
  std::unique_ptr<TestFunction> function;
  double optimum = 0;
};

/// Where searches on a function customarily start: every coordinate, and its standard deviation.
struct CustomaryStart {
  double start;
  double sigma;
};

/// `name` is a classic function's or `bbob:FUNCTION:INSTANCE`. These throw an InputError for any other, or
/// for a dimension that it does not have.
TestProblem open_test_problem(const std::string& name, Index dimension, Device& device);
CustomaryStart customary_start(const std::string& name);

std::vector<std::string> classic_function_names();

}  // namespace infogeo
