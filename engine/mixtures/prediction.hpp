#pragma once

#include "engine/data/result_stream.hpp"
#include "engine/mixtures/model.hpp"

namespace infogeo::mixtures {

/// The parts that `predict` writes for each row: its component, its log density and its responsibilities.
ResultLayout prediction_layout(const Model& model, const ArrayReader& array, Element precision);

/// Returns the rows' mean log density under the posterior predictive. It computes on CPUs. Collective.
/// The rows' parts go to the `stream`, which has that layout and `precision`; with no `precision` there are
/// none.
double predict(const Model& model, const Items& rows, ResultStream& stream, std::optional<Element> precision,
               Runtime& runtime);

}  // namespace infogeo::mixtures
