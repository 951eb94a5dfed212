#include "drivers/commands/formatting.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace infogeo::drivers {

Json to_json(const Attributes& attributes) {
  Json object = Json::object();
  for (const auto& [key, value] : attributes)
    object[key] = std::visit([](const auto& held) { return Json(held); }, value);
  return object;
}

std::string printable(std::string_view text) {
  std::string shown;
  for (const unsigned char byte : text) {
    shown += byte < 0x20 || byte == 0x7F ? fmt::format("\\x{:02x}", byte)
                                         : std::string(1, static_cast<char>(byte));
  }
  return shown;
}

void TextTable::add(std::vector<std::string> row) {
  widths_.resize(std::max(widths_.size(), row.size()));
  for (std::size_t column = 0; column < row.size(); ++column) {
    row[column] = printable(row[column]);
    widths_[column] = std::max(widths_[column], row[column].size());
  }
  rows_.push_back(std::move(row));
}

std::string TextTable::text() const {
  std::string all;
  for (const std::vector<std::string>& row : rows_) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      all += column < first_figure_ ? fmt::format("{:<{}}  ", row[column], widths_[column])
                                    : fmt::format("{:>{}}  ", row[column], widths_[column]);
    }
    all.erase(all.find_last_not_of(' ') + 1);
    all += '\n';
  }
  return all;
}

}  // namespace infogeo::drivers
