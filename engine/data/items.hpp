#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "engine/data/array_settings.hpp"
#include "engine/io/array/array_reader.hpp"
#include "engine/io/array/labels.hpp"
#include "engine/runtime/runtime.hpp"
#include "kernels/matrices/rows.hpp"

namespace infogeo {

/// The values that a subject can use: no NaN, and none beyond `largest` in size.
struct ValueLimit {
  double largest;
  /// The end of the message "x.npy[7] has inf in ...": where in the item that is, and what to do.
  std::string (*explain)(const ArrayReader& array, Index column, double value);
};

/// "column 2", or "column 2 ('mass')".
std::string column_name(const ArrayReader& array, Index column);

/// A user's array, or some of its items. Copies share the file, and any thread may read unless it lies
/// on a GPU.
class Items {
 public:
  /// Collective.
  Items(const Source& source, ArrayForm form, const ArraySettings& settings, const Ranks& ranks);
  /// Takes the form as it is, so by default an array on a GPU is copied to the host. Collective.
  Items(const Source& source, const ArrayForm& form, const Ranks& ranks);
  explicit Items(ArrayReader array) : file_(std::make_shared<File>(std::move(array))) {}

  /// These items, of which every read throws an InputError at the first value beyond the limit.
  Items limited_to(const ValueLimit& limit) const {
    Items same = *this;
    same.limit_ = limit;
    return same;
  }

  /// The items at `places`, which ascend.
  Items select(const std::vector<Index>& places) const;

  /// These items, to be read without the ridge or the shrinkage.
  Items unregularised() const {
    Items same = *this;
    same.is_regularised_ = false;
    return same;
  }
  bool is_regularised() const { return is_regularised_; }

  const ArrayReader& array() const { return file_->array; }
  Index size() const { return selection_ ? std::ssize(*selection_) : array().items(); }
  Index place_in_array(Index item) const { return selection_ ? (*selection_)[item] : item; }
  std::string name_of(Index item) const { return array().item_name(place_in_array(item)); }

  /// The spacing of the stored numbers or of Real's, whichever is wider.
  template <class Real>
  Real epsilon() const {
    return array().precision() == Element::float32 ? std::numeric_limits<float>::epsilon()
                                                   : std::numeric_limits<Real>::epsilon();
  }

  /// All of them, if they lie in the device's memory as Real; else null.
  template <class Real>
  const Real* in_place(const Device& device) const {
    if (selection_ || limit_) return nullptr;
    return static_cast<const Real*>(array().in_place(element_of<Real>(), device));
  }
  template <class Real>
  void read(Range range, Real* values) const;
  std::vector<double> read(Range range) const;
  std::vector<double> read_one(Index item) const { return read({item, item + 1}); }
  /// Reads a range on this thread, `block` items at a time. `visit` may change the values.
  void for_blocks(Range range, Index block, const std::function<void(Range, std::span<double>)>& visit) const;

  Rounding rounding() const { return file_->rounding; }
  /// What to add to the message for an item that may have been refused for that.
  std::string note_on_rounding(Status status) const;

  /// See ArrayReader. Both change every copy, so call them before any reading.
  void pair_with(const Items& leader, bool must_match) const {
    file_->array.pair_with(leader.array().row_names(), must_match);
  }
  void broadcast_to(const Shape& batch) const { file_->array.broadcast_to(batch); }

  void require_same_shape(const Items& other) const;
  /// Also compares the columns.
  void require_like(const Items& other) const;

 private:
  struct File {
    explicit File(ArrayReader opened) : array(std::move(opened)), rounding(array.rounding()) {}

    ArrayReader array;
    Rounding rounding;
    std::mutex turn;
  };

  template <class Real>
  void read_unchecked(Range range, Real* values) const;

  std::shared_ptr<File> file_;
  std::optional<ValueLimit> limit_;
  std::shared_ptr<const std::vector<Index>> selection_;
  bool is_regularised_ = true;
};

/// Throws unless the other's columns go with `own`, those of `name`. If these are `saved`, they must be the
/// same.
void require_same_columns(const std::string& name, const std::vector<std::string>& own, bool saved,
                          const Items& other);

/// A result has all its digits, so it says how few of them its input had.
inline void record_rounding(Rounding rounding, Attributes& result) {
  if (rounding)
    result.insert({{"absolute_rounding", rounding.absolute}, {"relative_rounding", rounding.relative}});
}

/// Writes the points as the dataset `path` of one of our files.
void copy_points(const Items& points, Element precision, Hdf5File& file, const std::string& path);

struct BadItem {
  Index item;
  Status status;
};

/// `bad` is in order.
inline bool is_among(const std::vector<BadItem>& bad, Index item) {
  return std::ranges::binary_search(bad, item, {}, &BadItem::item);
}

/// Calls `work(Real{})` in the precision that the user chose, or else the widest of the inputs'.
template <class Work>
auto in_precision(const ArraySettings& settings, const std::vector<Items>& inputs, const Work& work) {
  bool single = settings.precision != Precision::f64;
  for (const Items& items : inputs)
    single &= settings.precision == Precision::f32 || items.array().precision() == Element::float32;
  return single ? work(float{}) : work(double{});
}

/// Items that a rank takes at a time: enough to keep its threads or GPU busy, and few enough for a CPU's
/// cache.
Index batch_size(Runtime& runtime, Index item_bytes);

/// Throws the InputError that ends a run at a bad item.
[[noreturn]] void refuse_item(const std::string& complaint);

/// One for each item; nothing if the specification is empty. Collective.
std::optional<Labels> labels_of(const Items& items, const Source& source, const Ranks& ranks);

/// Pairs the arrays' rows by their ids and broadcasts their batches. Returns the one that gives a result its
/// rows.
Items leader_of(const std::vector<Items>& arrays);

/// `form`, leaving out a table's columns that the `others`, such as labels, name in the same file.
inline ArrayForm form_without(const Source& source, const std::vector<Source>& others,
                              ArrayForm form = {.item_rank = ArrayForm::rest}) {
  for (const Source& other : others) {
    if (array_member(source).empty() && !array_member(other).empty() && are_in_one_file(source, other))
      form.left_out.push_back(array_member(other));
  }
  return form;
}

}  // namespace infogeo
