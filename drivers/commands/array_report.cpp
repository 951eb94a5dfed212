#include "drivers/commands/array_report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace infogeo::drivers {

Report describe_array(const geometry::ArrayResult& result, const OutputSettings& output, Runtime& runtime) {
  const char* precision = result.precision == Element::float32 ? "f32" : "f64";
  const double seconds = runtime.seconds_since_start();
  Report report{{{"items", result.items},
                 {"failed", result.failed},
                 {"shape", result.shape},
                 {"precision", precision},
                 {"seconds", seconds},
                 {"device", runtime.device().kind()},
                 {"ranks", runtime.ranks().size()}}};
  if (!output.path.empty()) {
    report.json["file"] = output.path;
    report.text = fmt::format("{}: shape ({}), from {} item{} in {}, in {:.2f} s\n", printable(output.path),
                              fmt::join(result.shape, ", "), result.items, result.items == 1 ? "" : "s",
                              precision, seconds);
  }
  if (result.failed > 0)
    report.warnings.push_back(fmt::format("{} of the {} items are bad{}", result.failed, result.items,
                                          output.path.empty() ? "" : "; their status is not 0"));
  return report;
}

}  // namespace infogeo::drivers
