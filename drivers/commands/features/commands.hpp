#pragma once

#include "drivers/commands/array_report.hpp"
#include "engine/features/extraction.hpp"

namespace infogeo::drivers {

std::vector<Command> image_commands();
std::vector<Command> sequence_commands();
Command projection_command();

/// Runs an extraction, records the settings in its output, and reports on it. Collective.
template <class Settings>
Report write_features(const features::Collection& items, const features::Extraction& extraction,
                      const char* operation, const Settings& settings, Runtime& runtime) {
  const ArrayResult result = extract(items, extraction, settings.output, settings.arrays,
                                     provenance(settings, operation, {}), runtime);
  return describe_array(result, settings.output, runtime);
}

}  // namespace infogeo::drivers
