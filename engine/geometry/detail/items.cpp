#include "engine/geometry/detail/items.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "engine/runtime/shared_input.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {

Items::Items(const std::string& specification, ArrayForm form, const ArraySettings& settings,
             const Ranks& ranks) {
  form.batch_last = settings.batch_axis == "last";
  form.stays_on_gpu = true;
  std::string path;
  ranks.on_each([&] { path = array_path(specification); });
  require_same_on_all_ranks(ranks, path);
  ranks.on_each([&] { file_ = std::make_shared<File>(ArrayReader(specification, form)); });
}

Items Items::select(const std::vector<Index>& places) const {
  auto in_array = std::make_shared<std::vector<Index>>();
  for (const Index place : places) in_array->push_back(place_in_array(place));
  Items chosen = *this;
  chosen.selection_ = std::move(in_array);
  return chosen;
}

template <class Real>
void Items::read(Range range, Real* values) const {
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

template void Items::read(Range, float*) const;
template void Items::read(Range, double*) const;

std::vector<double> Items::read_one(Index item) const {
  std::vector<double> values(array().item_size());
  read({item, item + 1}, values.data());
  return values;
}

void require_same_columns(const std::string& name, const std::vector<std::string>& own, const Items& other) {
  const std::vector<std::string>& theirs = other.array().headings();
  if (own != theirs && std::multiset(own.begin(), own.end()) == std::multiset(theirs.begin(), theirs.end()))
    throw InputError(
        fmt::format("{} has the columns of {} in another order\nColumns are paired by position, so put them "
                    "in the same order.",
                    other.array().name(), name));
}

void Items::require_like(const Items& other) const {
  require_same_columns(array().name(), array().headings(), other);
  if (array().item_shape() == other.array().item_shape()) return;
  throw InputError(fmt::format("the items of {} have the shape ({}), but those of {} have ({})",
                               other.array().name(), fmt::join(other.array().item_shape(), ", "),
                               array().name(), fmt::join(array().item_shape(), ", ")));
}

void require_same_order(const Items& points, const std::string& name, const std::vector<std::string>& ids) {
  require_same_order(points, points.array().ids(), name, ids);
}

void require_same_order(const Items& points, const std::vector<std::string>& own, const std::string& name,
                        const std::vector<std::string>& ids) {
  if (own.size() != ids.size() || own == ids) return;
  const std::unordered_set<std::string_view> known(own.begin(), own.end());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (ids[i] == own[i] || !known.contains(ids[i])) continue;
    throw InputError(
        fmt::format("{}[{}] has the id '{}', but {} has '{}'\nRows are paired by position, so put them in "
                    "the same order.",
                    name, i, ids[i], points.array().item_name(static_cast<Index>(i)), own[i]));
  }
}

void copy_points(const Items& points, Element precision, Hdf5File& file, const std::string& path) {
  const Index width = points.array().item_size();
  Shape shape = points.array().item_shape();
  shape.insert(shape.begin(), points.size());
  Dataset copy = file.create_dataset(path, precision, shape);
  const Index block = ceil_div(Index{1} << 21, width);
  std::vector<double> values;
  for (Shape start(shape.size()); start[0] < points.size(); start[0] += block) {
    shape[0] = std::min(block, points.size() - start[0]);
    values.resize(shape[0] * width);
    points.read({start[0], start[0] + shape[0]}, values.data());
    copy.write(start, shape, values.data());
  }
}

Index batch_size(Runtime& runtime, Index item_bytes) {
  if (!runtime.device().is_host()) return ceil_div(Index{64} << 20, item_bytes);
  return runtime.threads() * ceil_div(Index{1} << 20, item_bytes);
}

}  // namespace infogeo::geometry
