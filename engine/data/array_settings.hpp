#pragma once

#include <optional>
#include <string>

#include "engine/io/choices.hpp"
#include "engine/io/hdf5.hpp"

namespace infogeo {

/// How arrays are read, and what becomes of bad items.
struct ArraySettings {
  BatchAxis batch_axis = BatchAxis::first;
  Precision precision = Precision::input;
  OnError on_error = OnError::fail;

  bool skips_bad_items() const { return on_error == OnError::nan; }
};

/// What every command on arrays reports.
struct ArrayResult {
  Index items = 0;
  Index failed = 0;  // only with --on-error nan
  Shape shape;
  Element precision = Element::float64;
  std::optional<double> residual;  // the largest, of what is found by iteration
};

}  // namespace infogeo
