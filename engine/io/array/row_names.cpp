#include "engine/io/array/row_names.hpp"

#include <algorithm>
#include <unordered_map>

#include "engine/io/errors.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/tokeniser.hpp"

namespace infogeo {
namespace {

/// pandas and R number the rows of every new frame, whatever their order was before.
bool are_fresh_numbers(const RowNames& rows) {
  bool counts_from_1 = true;
  for (Index number = 0; const std::string& id : rows.ids) counts_from_1 &= id == std::to_string(++number);
  return rows.are_positions || (counts_from_1 && !rows.are_declared);
}

}  // namespace

std::vector<Index> pair_rows(const RowNames& items, const RowNames& other, bool must_match) {
  if (items.ids.empty() || other.ids.empty() || items.ids == other.ids) return {};
  const bool is_guess = items.are_spare || other.are_spare;
  if (is_guess && items.heading != other.heading) return {};
  constexpr Index repeated = -2;
  std::unordered_map<std::string, Index> row_of;
  for (Index row = 0; const std::string& id : other.ids) {
    if (const auto [place, is_new] = row_of.emplace(composed(id), row++); !is_new) place->second = repeated;
  }
  std::vector<Index> rows;
  for (const std::string& id : items.ids) {
    const auto found = row_of.find(composed(id));
    rows.push_back(found == row_of.end() ? -1 : found->second);
  }
  const auto unpaired = std::ranges::find_if(rows, [](Index row) { return row < 0; });
  const bool is_as_long = items.ids.size() == other.ids.size();
  const int fresh = static_cast<int>(are_fresh_numbers(items)) + static_cast<int>(are_fresh_numbers(other));
  if (fresh == 2 || (fresh == 1 && unpaired != rows.end())) return {};
  if (fresh == 1 && is_as_long && !items.are_declared && !other.are_declared) {
    throw input_error(
        "{} and {} have the same row numbers in different orders\nTo pair the rows by those numbers, give {} "
        "1. To pair them by position, give {} none.",
        items.source, other.source, key("id-column"), key("id-column"));
  }
  if (unpaired == rows.end()) return rows;
  if ((is_guess || !must_match) && std::ranges::count(rows, -1) == std::ssize(rows)) return {};
  throw input_error(
      "{} has {} for the id '{}' of {}\nGive both the same ids, or leave out one's ids with {} FILE=COLUMN "
      "to pair the rows by position.",
      other.source, *unpaired == repeated ? "several rows" : "no row",
      excerpt(items.ids[unpaired - rows.begin()]), items.source, key("without"));
}

}  // namespace infogeo
