#pragma once

#include "engine/io/array/result_writer.hpp"
#include "engine/mixtures/model.hpp"

namespace infogeo::mixtures {

/// The parts that `predict` writes for each row: its component, its log density and its responsibilities.
ResultLayout prediction_layout(const Model& model, const ArrayReader& array, Element precision);

/// Returns the rows' mean log density under the posterior predictive. It computes on CPUs. Collective.
/// If `is_written`, the root appends the rows' parts to its `writer`, which has that layout and `precision`.
double predict(const Model& model, const ArrayReader& array, bool is_written, ResultWriter* writer,
               Element precision, Runtime& runtime);

}  // namespace infogeo::mixtures
