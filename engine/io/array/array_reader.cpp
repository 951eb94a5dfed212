#include "engine/io/array/array_reader.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "engine/io/array/detail/item_reader.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/source.hpp"
#include "engine/io/table/printed_digits.hpp"
#include "kernels/core/device.hpp"

namespace infogeo {
namespace {

using arrays::ItemReader;
using arrays::StoredArray;

/// The n of n * n, or 0.
Index whole_root(Index number) {
  const Index root = std::llround(std::sqrt(static_cast<double>(number)));
  return root * root == number ? root : 0;
}

/// Loosely, since this only tells layouts apart. NaN differs from nothing.
bool nearly_same(const std::vector<double>& values, const auto& mirror) {
  double largest = 0;
  double difference = 0;
  for (Index i = 0; i < std::ssize(values); ++i) {
    largest = std::max(largest, std::abs(values[i]));
    difference = std::max(difference, std::abs(values[i] - mirror(i)));
  }
  return difference <= 1e-4 * largest;
}

/// Whether an array of n * n by n * n is that many flattened matrices, rather than one.
bool is_square_of_flattened(const StoredArray& array, bool batch_last) {
  const Index width = array.shape[0];
  const Index n = whole_root(width);
  if (n < 2 || width > (Index{1} << 20)) return false;
  ItemReader rows(array, 1, batch_last);
  ItemReader columns(array, 1, !batch_last);
  std::vector<double> row(width);
  std::vector<double> column(width);
  bool symmetric = true;
  for (Index r = 0; r < width; ++r) {
    rows.read(r, 1, row.data());
    if (!nearly_same(row, [&](Index i) { return row[i % n * n + i / n]; })) return false;
    if (!symmetric) continue;
    columns.read(r, 1, column.data());
    symmetric = nearly_same(row, [&](Index i) { return column[i]; });
  }
  return !symmetric;
}

bool holds_matrices(const Shape& shape, bool batch_last) {
  if (shape.size() < 2) return false;
  const std::size_t at = batch_last ? 0 : shape.size() - 2;
  return shape[at] == shape[at + 1] || (shape.size() == 2 && whole_root(shape[batch_last ? 0 : 1]) > 0);
}

/// How many of the array's axes make an item.
int stored_item_rank(const StoredArray& array, const ArrayForm& form) {
  const Shape& shape = array.shape;
  const std::string found = fmt::format("{} has the shape {}", array.name, arrays::shape_text(shape));
  if (array.item_axes && *array.item_axes < std::ssize(shape) &&
      (form.flattens || form.item_rank == ArrayForm::rest))
    return static_cast<int>(*array.item_axes);
  if (form.refuses_several_batch_axes && std::ssize(shape) > form.item_rank + 1)
    throw input_error("{}, so an item could have 1 to {} of those axes\nGive {}.", found, shape.size() - 1,
                      key("item-axes"));
  if (form.item_rank == ArrayForm::rest) return std::max(static_cast<int>(shape.size()) - 1, 0);
  if (!form.square) {
    if (std::ssize(shape) >= form.item_rank) return form.item_rank;
    throw input_error("{}, but an item alone has {} {}", found, form.item_rank,
                      form.item_rank == 1 ? "axis" : "axes");
  }
  if (!holds_matrices(shape, form.batch_last)) {
    std::string advice = form.batch_last ? "Give (n, n, batch), or one (n, n) matrix."
                                         : "Give (batch, n, n), one (n, n) matrix, or a table with the n * n "
                                           "values of a matrix in each row.";
    if (holds_matrices(shape, !form.batch_last)) {
      const char* other = form.batch_last ? "first" : "last";
      advice = fmt::format("If the {} axis counts the matrices, give {}.", other, key("batch-axis", other));
    }
    if (shape.size() == 2 && shape[1] > 1 && whole_root(8 * shape[1] + 1) > 0)
      advice += " If a row is a triangle, fill in the other half: its order cannot be guessed.";
    throw input_error("{}, but square matrices are needed\n{}", found, advice);
  }
  if (shape.size() > 2) return 2;
  return shape[0] != shape[1] || is_square_of_flattened(array, form.batch_last) ? 1 : 2;
}

Rounding rounding_of(const StoredArray& array, const ArrayReader& reader) {
  if (array.rounding.absolute > 0 || array.rounding.relative > 1e-14) return array.rounding;
  if (array.type.kind == arrays::NumberType::real && array.type.bytes == 2) return {.relative = 0x1p-11};
  if (array.type != number_type_of(Element::float64) || reader.items() == 0) return {};
  const Index count = items_to_survey(reader.items(), reader.item_size());
  std::vector<double> values(count * reader.item_size());
  reader.read(0, count, values.data());
  const Rounding found = rounding_of_doubles(values);
  return found ? found : array.rounding;
}

ArrayForm batch_first_if(bool is_ours, ArrayForm form) {
  form.batch_last &= !is_ours;
  return form;
}

}  // namespace

struct ArrayReader::State {
  explicit State(const arrays::ArrayRequest& request)
      : file(request.file),
        array(open_array(request)),
        form(batch_first_if(array->is_result, request.form)),
        reader(*array, stored_item_rank(*array, form), form.batch_last),
        batch_shape(reader.batch_shape()),
        item_shape(reader.item_shape()) {}

  template <class T>
  void read(Index first, Index count, T* values) {
    if (first < 0 || count < 0 || first + count > arrays::product(batch_shape)) {
      throw Error(fmt::format("{} has no items {} to {}", array->name, first, first + count));
    }
    if (!stored_place) return reader.read(first, count, values);
    const Index width = arrays::product(item_shape);
    for (Index item = first; item < first + count;) {
      const Index start = stored_place(item);
      Index run = 1;
      if (item > first && start == stored_place(item - 1)) {
        std::copy_n(values - width, width, values);
      } else {
        while (item + run < first + count && stored_place(item + run) == start + run) ++run;
        reader.read(start, run, values);
      }
      item += run;
      values += run * width;
    }
  }

  /// `place` gives, for an item in the new batch, its place in the present one.
  void rearrange(Shape batch, std::function<Index(Index)> place) {
    batch_shape = std::move(batch);
    if (stored_place)
      place = [before = stored_place, now = std::move(place)](Index item) { return before(now(item)); };
    stored_place = std::move(place);
  }

  Source file;
  arrays::ArrayPointer array;
  ArrayForm form;
  ItemReader reader;
  Shape batch_shape;
  Shape item_shape;
  Shape stored_batch;
  std::optional<Rounding> rounding;
  std::function<Index(Index)> stored_place;  // of each item, once they are paired or broadcast
};

ArrayReader::ArrayReader(const Source& source, const ArrayForm& form) {
  arrays::ArrayRequest request = arrays::parse_specification(source);
  request.form = form;
  state_ = std::make_unique<State>(request);
  StoredArray& array = *state_->array;
  Shape& batch = state_->batch_shape;
  Shape& item = state_->item_shape;

  if (form.square && item.size() == 1) item.assign(2, whole_root(item[0]));
  if (form.flattens) item = {item_size()};
  if (item.empty() && batch.size() == 2 && (batch[0] == 1 || batch[1] == 1)) batch = {items()};
  if ((item_size() == 0 && items() > 0) || item_size() > (Index{1} << 32)) {
    throw input_error("{} has the shape {}, so its items are {}", name(), arrays::shape_text(array.shape),
                      item_size() == 0 ? "empty" : "too large");
  }
  const bool rows_are_items = !batch.empty() && (!state_->form.batch_last || item.empty());
  if (!rows_are_items || std::ssize(array.rows.ids) != items()) array.rows = {};
  state_->stored_batch = batch;
  if (const auto axis = state_->reader.slowest_axis()) array.expect_reads_along(*axis);
}

ArrayReader::ArrayReader(ArrayReader&&) noexcept = default;
ArrayReader::~ArrayReader() = default;

const std::string& ArrayReader::name() const { return state_->array->name; }
const Source& ArrayReader::file() const { return state_->file; }
const Shape& ArrayReader::batch_shape() const { return state_->batch_shape; }
const Shape& ArrayReader::item_shape() const { return state_->item_shape; }
Index ArrayReader::items() const { return arrays::product(batch_shape()); }
Index ArrayReader::item_size() const { return arrays::product(item_shape()); }
const RowNames& ArrayReader::row_names() const { return state_->array->rows; }
const std::vector<std::string>& ArrayReader::headings() const { return state_->array->headings; }
bool ArrayReader::is_rearranged() const { return state_->array->is_rearranged; }
bool ArrayReader::has_saved_headings() const { return state_->array->is_saved; }

Rounding ArrayReader::rounding() const {
  if (!state_->rounding) state_->rounding = rounding_of(*state_->array, *this);
  return *state_->rounding;
}

bool ArrayReader::is_within_rounding(double range, double magnitude) const {
  const bool are_floats = precision() == Element::float32 || rounding().relative == float32_rounding.relative;
  const double few_ulps = are_floats ? 4 * FLT_EPSILON : 64 * DBL_EPSILON;
  // What is left of a sum such as 0.1 + 0.2 - 0.3 has the grain of its terms.
  const bool is_residue =
      range <= few_ulps && std::fmod(range, (are_floats ? FLT_EPSILON : DBL_EPSILON) / 8) == 0;
  return range <= magnitude * few_ulps || is_residue;
}

const std::vector<std::string>& ArrayReader::ids() const {
  static const std::vector<std::string> none;
  return row_names().are_positions || row_names().are_spare ? none : row_names().ids;
}

void ArrayReader::pair_with(const RowNames& leader, bool must_match) {
  const std::vector<Index> rows = pair_rows(leader, row_names(), must_match);
  if (rows.empty()) return;
  state_->rearrange({std::ssize(rows)}, [rows](Index item) { return rows[item]; });
  state_->array->rows = leader;
}

void ArrayReader::broadcast_to(const Shape& batch) {
  if (arrays::product(batch) == items()) {
    state_->batch_shape = batch;
    return;
  }
  Shape own = batch_shape();
  own.insert(own.begin(), batch.size() - own.size(), 1);
  state_->rearrange(batch, [batch, own](Index item) {
    Index place = 0;
    Index stride = 1;
    for (auto axis = batch.size(); axis-- > 0; item /= batch[axis]) {
      place += own[axis] == 1 ? 0 : item % batch[axis] * stride;
      stride *= own[axis];
    }
    return place;
  });
  state_->array->rows = {};
}

std::vector<std::string> ArrayReader::column_names() const {
  const std::set<std::string> distinct(headings().begin(), headings().end());
  const bool serve =
      std::ssize(distinct) == item_size() && distinct.size() == headings().size() && !distinct.contains("");
  return serve ? headings() : std::vector<std::string>();
}

std::string ArrayReader::item_name(Index item) const {
  const Shape& batch = state_->stored_batch;
  if (batch.empty()) return name();
  if (state_->stored_place) item = state_->stored_place(item);
  std::string indices;
  for (auto axis = batch.size(); axis-- > 1;) {
    const Index extent = std::max<Index>(batch[axis], 1);
    indices.insert(0, fmt::format(", {}", item % extent));
    item /= extent;
  }
  return fmt::format("{}[{}{}]", name(), item, indices);
}

Element ArrayReader::precision() const {
  const arrays::NumberType type = state_->array->type;
  return type.kind == arrays::NumberType::real && type.bytes <= 4 ? Element::float32 : Element::float64;
}

const void* ArrayReader::in_place(Element element, const Device& device) const {
  const StoredArray& array = *state_->array;
  const bool is_here = array.gpu == nullptr ? device.is_host() : array.gpu == &device;
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(array.packed) % array.type.bytes == 0;
  return is_here && is_aligned && array.type == number_type_of(element) && !state_->form.batch_last &&
                 !state_->stored_place
             ? array.packed
             : nullptr;
}

bool ArrayReader::is_on_gpu() const { return state_->array->gpu != nullptr; }

void ArrayReader::read(Index first, Index count, float* values) const { state_->read(first, count, values); }
void ArrayReader::read(Index first, Index count, double* values) const { state_->read(first, count, values); }

bool array_exists(const Source& source) {
  std::error_code ignored;
  return source.is_memory() || std::filesystem::exists(array_file(source).path(), ignored);
}

Source array_file(const Source& source) { return arrays::parse_specification(source).file; }

bool are_in_one_file(const Source& one, const Source& other) {
  std::error_code absent;
  return !one.is_memory() && !other.is_memory() &&
         std::filesystem::equivalent(array_file(one).path(), array_file(other).path(), absent);
}

Source recorded_part(const Source& source, const std::string& part) {
  const Source file = array_file(source);
  const bool is_npy = !file.is_memory() && file.path().ends_with(".npy");
  const Source candidate =
      is_npy ? file.beside(std::filesystem::path(file.path()).replace_extension("." + part + ".npy"))
             : file.member(part);
  try {
    if (file.is_memory() ? file.memory<FileImage>() == nullptr
                         : !std::filesystem::is_regular_file(array_file(candidate).path()))
      return {};
    const arrays::ArrayPointer array = open_array(arrays::parse_specification(candidate));
    return array->is_result || array->is_our_table || is_npy ? candidate : Source();
  } catch (const InputError&) {
    return {};
  }
}

std::string array_member(const Source& source) { return arrays::parse_specification(source).member; }

}  // namespace infogeo
