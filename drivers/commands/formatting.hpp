#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "engine/io/attributes.hpp"

namespace infogeo::drivers {

using Json = nlohmann::ordered_json;

Json to_json(const Attributes& attributes);
/// On one line. Bytes that are not UTF-8 are replaced.
inline std::string json_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// A user's text with its control characters made visible, so that it cannot steer a terminal.
std::string printable(std::string_view text);

/// Rows of cells in aligned columns.
class TextTable {
 public:
  /// Columns from this one on hold figures, and are aligned to the right.
  explicit TextTable(std::size_t first_figure = std::string::npos) : first_figure_(first_figure) {}

  void add(std::vector<std::string> row);
  std::string text() const;

 private:
  std::size_t first_figure_;
  std::vector<std::vector<std::string>> rows_;
  std::vector<std::size_t> widths_;
};

}  // namespace infogeo::drivers
