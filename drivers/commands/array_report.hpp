#pragma once

#include "drivers/commands/command.hpp"
#include "engine/geometry/predictions.hpp"

namespace infogeo::drivers {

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
