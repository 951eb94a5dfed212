#include "engine/networks/tangent_source.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <set>

#include "engine/io/errors.hpp"
#include "engine/networks/survey.hpp"

namespace infogeo::networks {
namespace {

double inner_product_of(const double* a, const double* b, Index count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (Index j = 0; j < count; ++j) sum += a[j] * b[j];
  return sum;
}

}  // namespace

void require_own_order(const ArrayReader& features) {
  if (features.is_rearranged())
    throw input_error(
        "the columns of {} are in another order than in training, and tangents go by position\nPut them in "
        "the order {}.",
        features.name(), fmt::join(features.headings(), ", "));
}

void orthonormalise_in_order(Block<double> rows) {
  const Index width = rows.columns;
  for (Index i = 0; i < rows.rows; ++i) {
    double* row = rows[i];
    const double before = inner_product_of(row, row, width);
    for (Index k = 0; k < i; ++k) {
      const double* earlier = rows[k];
      const double along = inner_product_of(row, earlier, width);
#pragma omp simd
      for (Index j = 0; j < width; ++j) row[j] -= along * earlier[j];
    }
    const double after = inner_product_of(row, row, width);
    const double factor =
        after > 1e-10 * before ? 1 / std::sqrt(after) : 0;  // a float's rounding is no direction
    for (Index j = 0; j < width; ++j) row[j] *= factor;
  }
}

TangentSource::TangentSource(const Source& source, const ArrayReader& features, bool batch_last,
                             const Ranks& ranks)
    : width_(features.item_size()) {
  require_same_on_all_ranks(ranks, array_file(source));
  std::optional<ArrayReader> array;
  ranks.on_each([&] {
    // An atlas has its examples first, however the features had them.
    array.emplace(source, ArrayForm{.item_rank = ArrayForm::rest, .items = features.items()});
    if (batch_last && array->items() != features.items())
      array.emplace(source, ArrayForm{.item_rank = ArrayForm::rest, .batch_last = true});
    const std::vector<std::string> names = features.column_names();
    if (!names.empty() && std::set(names.begin(), names.end()) ==
                              std::set(array->headings().begin(), array->headings().end())) {
      array.emplace(source,
                    ArrayForm{.item_rank = ArrayForm::rest, .items = features.items(), .columns = names});
    } else {
      require_own_order(features);
    }
  });
  const Shape& shape = array->item_shape();
  const bool is_flat = shape.size() <= 1 && array->item_size() % width_ == 0;
  const Index tangents = array->item_size() / width_;
  const bool fits = is_flat || shape == features.item_shape() ||
                    (!shape.empty() && shape[0] * width_ == array->item_size());
  if (array->items() != features.items() || !fits || tangents < 1 || tangents > most_tangents)
    throw input_error(
        "{} has {} items of shape ({}), but {} has {} examples of {} features\nGive an array of (examples, "
        "tangents, features), with up to {} tangents.",
        array->name(), array->items(), fmt::join(shape, ", "), features.name(), features.items(), width_,
        most_tangents);
  array->pair_with(features.row_names(), true);
  items_ = finite_rows(Items(std::move(*array)));
}

std::int64_t TangentSource::fingerprint(const Ranks& ranks) const {
  std::uint64_t sum = 0;
  ranks.on_each([&] {
    const Range mine = Range{0, items_->size()}.piece(ranks.rank(), ranks.size());
    items_->for_blocks(mine, rows_in_a_block(), [&](Range piece, std::span<const double> values) {
      Index place = piece.first * items_->array().item_size();
      for (const double value : values) sum += mixed(std::bit_cast<std::uint64_t>(value), place++);
    });
  });
  return ranks.sum(static_cast<std::int64_t>(sum));
}

void TangentSource::load(Range rows, const Scaling& scaling, Block<float> out, Device& device) const {
  std::vector<double> factors;
  for (const double scale : scaling.scale) factors.push_back(scale > 0 ? 1 / scale : 0);
  std::vector<float> narrow;
  items_->for_blocks(rows, rows_in_a_block(), [&](Range piece, std::span<double> values) {
    const Block<double> all{values.data(), piece.size() * count(), width_};
    for (Index i = 0; i < all.rows; ++i)
      std::transform(all[i], all[i + 1], factors.begin(), all[i], std::multiplies());
    narrow.assign(piece.size() * out.stride, 0);
    for (Index i = 0; i < piece.size(); ++i) {
      const Block<double> basis = all.some_rows(i * count(), count());
      orthonormalise_in_order(basis);
      std::copy_n(basis.data, basis.size(), &narrow[i * out.stride]);
    }
    device.write(out[piece.first - rows.first], narrow.data(), narrow.size() * sizeof(float));
  });
}

Tangents::Tangents(const TangentSource& source, Range rows, const Encoding& encoding, Runtime& runtime)
    : count_(source.count()),
      memory_(runtime.device(), rows.size() * count_ * std::ssize(encoding.input.scale)),
      rows_{memory_.view().data, rows.size(), count_ * std::ssize(encoding.input.scale)} {
  runtime.ranks().on_each([&] { source.load(rows, encoding.input, rows_, runtime.device()); });
}

}  // namespace infogeo::networks
