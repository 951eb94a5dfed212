#include "engine/data/items.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "engine/io/errors.hpp"
#include "engine/io/table/cell.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/runtime/shared_input.hpp"

namespace infogeo {
namespace {

ArrayForm form_for_device(ArrayForm form, const ArraySettings& settings) {
  form.batch_last = settings.batch_axis == BatchAxis::last;
  form.stays_on_gpu = true;
  return form;
}

}  // namespace

std::string column_name(const ArrayReader& array, Index column) {
  if (std::ssize(array.headings()) != array.item_size()) return fmt::format("column {}", column);
  return fmt::format("column {} ('{}')", column, excerpt(array.headings()[column]));
}

Items::Items(const Source& source, ArrayForm form, const ArraySettings& settings, const Ranks& ranks)
    : Items(source, form_for_device(std::move(form), settings), ranks) {}

Items::Items(const Source& source, const ArrayForm& form, const Ranks& ranks) {
  require_same_on_all_ranks(ranks, array_file(source));
  ranks.on_each([&] { file_ = std::make_shared<File>(ArrayReader(source, form)); });
}

Items Items::select(const std::vector<Index>& places) const {
  auto in_array = std::make_shared<std::vector<Index>>();
  for (const Index place : places) in_array->push_back(place_in_array(place));
  Items chosen = *this;
  chosen.selection_ = std::move(in_array);
  return chosen;
}

template <class Real>
void Items::read_unchecked(Range range, Real* values) const {
  const std::scoped_lock lock(file_->turn);
  if (!selection_) return array().read(range.first, range.size(), values);
  // One read serves all the chosen items in a window, as a read for each would be slow.
  const Index width = array().item_size();
  const Index window = ceil_div(Index{1} << 16, width);
  std::vector<Real> nearby;
  const auto end = selection_->begin() + range.last;
  for (auto next = selection_->begin() + range.first; next != end;) {
    const Index first = *next;
    const auto beyond = std::lower_bound(next, end, first + window);
    const Index count = beyond[-1] + 1 - first;
    nearby.resize(count * width);
    array().read(first, count, nearby.data());
    for (; next != beyond; ++next) values = std::copy_n(&nearby[(*next - first) * width], width, values);
  }
}

template <class Real>
void Items::read(Range range, Real* values) const {
  read_unchecked(range, values);
  if (!limit_) return;
  const Index width = array().item_size();
  const std::span all(values, range.size() * width);
  const auto is_within = [largest = limit_->largest](Real value) { return std::abs(value) <= largest; };
  const Index place = std::ranges::find_if_not(all, is_within) - all.begin();
  if (place < std::ssize(all))
    throw input_error("{} has {} in {}", name_of(range.first + place / width), all[place],
                      limit_->explain(array(), place % width, all[place]));
}

template void Items::read(Range, float*) const;
template void Items::read(Range, double*) const;

std::vector<double> Items::read(Range range) const {
  std::vector<double> values(range.size() * array().item_size());
  read(range, values.data());
  return values;
}

void Items::for_blocks(Range range, Index block,
                       const std::function<void(Range, std::span<double>)>& visit) const {
  std::vector<double> values;
  for (Index first = range.first; first < range.last; first += block) {
    const Range some{first, std::min(first + block, range.last)};
    values.resize(some.size() * array().item_size());
    read(some, values.data());
    visit(some, values);
  }
}

std::string Items::note_on_rounding(Status status) const {
  if (status != Status::not_positive || !rounding()) return "";
  return rounding().absolute > 0 ? fmt::format(
                                       "\nIts numbers are taken to be known to {:.0e}, by their digits, so a "
                                       "ridge must be well above that.",
                                       rounding().absolute)
                                 : fmt::format(
                                       "\nIts numbers are taken to be known to {:.0e} of their size, by "
                                       "their digits, so a ridge must be well above that.",
                                       rounding().relative);
}

void require_same_columns(const std::string& name, const std::vector<std::string>& own, bool saved,
                          const Items& other) {
  const std::vector<std::string>& theirs = other.array().headings();
  if (own.size() != theirs.size()) return;
  std::unordered_set<std::string> known;
  std::ranges::transform(own, std::inserter(known, known.end()), folded);
  // Tables that share some headings are of one kind.
  saved = saved ||
          std::ranges::any_of(theirs, [&](const std::string& each) { return known.contains(folded(each)); });
  for (std::size_t j = 0; j < own.size(); ++j) {
    const std::string heading = folded(theirs[j]);
    // A result's own headings, and pandas' for an array, name nothing.
    const auto is_name = [](const std::string& text) {
      return !text.starts_with("result_") && !cell_number(text);
    };
    if (heading == folded(own[j]) ||
        !(known.contains(heading) || (saved && is_name(heading) && is_name(own[j]))))
      continue;
    throw input_error(
        "{0} has the column '{1}' where {2} has '{3}'\nColumns are paired by position, so give them the same "
        "names in the same order.{4}",
        other.array().name(), excerpt(theirs[j]), name, excerpt(own[j]),
        other.array().file().is_memory()
            ? ""
            : fmt::format(" {} {}=A,B,... reorders them.", key("columns"), other.array().file()));
  }
}

void Items::require_like(const Items& other) const {
  require_same_columns(array().name(), array().headings(),
                       array().has_saved_headings() || other.array().has_saved_headings(), other);
  require_same_shape(other);
}

void Items::require_same_shape(const Items& other) const {
  if (array().item_shape() == other.array().item_shape()) return;
  throw input_error("the items of {} have the shape ({}), but those of {} have ({})", other.array().name(),
                    fmt::join(other.array().item_shape(), ", "), array().name(),
                    fmt::join(array().item_shape(), ", "));
}

void copy_points(const Items& points, Element precision, Hdf5File& file, const std::string& path) {
  const Index width = points.array().item_size();
  Shape shape = points.array().item_shape();
  shape.insert(shape.begin(), points.size());
  Dataset copy = file.create_dataset(path, precision, shape);
  Shape start(shape.size());
  points.for_blocks({0, points.size()}, ceil_div(Index{1} << 21, width),
                    [&](Range some, std::span<double> values) {
                      start[0] = some.first;
                      shape[0] = some.size();
                      copy.write(start, shape, values.data());
                    });
}

Index batch_size(Runtime& runtime, Index item_bytes) {
  if (!runtime.device().is_host()) return ceil_div(Index{64} << 20, item_bytes);
  return runtime.threads() * ceil_div(Index{1} << 20, item_bytes);
}

void refuse_item(const std::string& complaint) {
  throw InputError(complaint +
                   fmt::format("\nTo do the other items, and list the bad ones in /status, use {}.",
                               key("on-error", "nan")));
}

std::optional<Labels> labels_of(const Items& items, const Source& source, const Ranks& ranks) {
  if (source.empty()) return std::nullopt;
  std::optional<Labels> labels;
  ranks.on_each([&] {
    labels = read_labels(source, items.size(),
                         {.items = &items.array().row_names(), .batch = &items.array().batch_shape()});
  });
  require_same_on_all_ranks(ranks, array_file(source));
  return labels;
}

Items leader_of(const std::vector<Items>& arrays) {
  const Items leader = std::ranges::max(arrays, {}, [](const Items& items) {
    return std::tuple(items.size() != 1, items.array().batch_shape().size(), !items.array().ids().empty());
  });
  Shape batch;
  for (const Items& items : arrays) {
    if (items.size() == leader.size() && items.size() > 1) items.pair_with(leader, false);
    Shape own = items.array().batch_shape();
    const std::size_t rank = std::max(batch.size(), own.size());
    for (Shape* shape : {&batch, &own}) shape->insert(shape->begin(), rank - shape->size(), 1);
    for (std::size_t axis = 0; axis < rank; ++axis) {
      if (batch[axis] == 1) batch[axis] = own[axis];
      if (own[axis] == 1 || own[axis] == batch[axis]) continue;
      const Items& other = items.array().name() == leader.array().name() ? arrays.front() : leader;
      throw input_error(
          "{} has {} items in the shape ({}), but {} has {} in ({})\nRow by row, the batches must broadcast "
          "as in NumPy: each axis as long as the other's, or 1.",
          other.array().name(), other.size(), fmt::join(other.array().batch_shape(), ", "),
          items.array().name(), items.size(), fmt::join(items.array().batch_shape(), ", "));
    }
  }
  for (const Items& items : arrays) {
    if (items.size() != 1) items.broadcast_to(batch);  // a lone item is shared as it is
  }
  return leader;
}

}  // namespace infogeo
