#pragma once

#include "drivers/commands/command.hpp"
#include "engine/data/formula.hpp"
#include "engine/geometry/predictions.hpp"

namespace infogeo::drivers {

/// The attributes that say how a result was made.
template <class Settings>
Attributes provenance(const Settings& settings, const std::string& operation,
                      const std::vector<Items>& inputs) {
  Attributes attributes = recorded_settings(settings);
  attributes["operation"] = operation;
  for (int place = 1; const Items& items : inputs)
    attributes["input_" + std::to_string(place++)] = items.array().name();
  return attributes;
}

using infogeo::apply_formula;

/// Applies a command's formula, and records how.
template <class Settings>
ArrayResult apply_formula(const ItemFormula& formula, const std::string& name, const Settings& settings,
                          Runtime& runtime) {
  return apply_formula(formula, settings.output, settings.arrays, provenance(settings, name, formula.inputs),
                       runtime);
}

/// What every command that writes an array says.
Report describe_array(const ArrayResult& result, const Sink& output, Runtime& runtime);
Report describe_predictions(const geometry::ClassifyResult& result, const Sink& output, Runtime& runtime);
void describe_mean(const geometry::MeanReport& mean, Report& report);

/// A command that only has that to say.
template <class Settings, ArrayResult (*work)(const Settings&, Runtime&)>
Report write_array(const Settings& settings, Runtime& runtime) {
  return describe_array(work(settings, runtime), settings.output, runtime);
}

}  // namespace infogeo::drivers
