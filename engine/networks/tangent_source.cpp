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
  ranks.on_each([&] {
    // An atlas has its examples first, however the features had them.
    array_.emplace(source, ArrayForm{.item_rank = ArrayForm::rest, .items = features.items()});
    if (batch_last && array_->items() != features.items())
      array_.emplace(source, ArrayForm{.item_rank = ArrayForm::rest, .batch_last = true});
    const std::vector<std::string> names = features.column_names();
    if (!names.empty() && std::set(names.begin(), names.end()) ==
                              std::set(array_->headings().begin(), array_->headings().end())) {
      array_.emplace(source,
                     ArrayForm{.item_rank = ArrayForm::rest, .items = features.items(), .columns = names});
    } else {
      require_own_order(features);
    }
  });
  const Shape& shape = array_->item_shape();
  const bool is_flat = shape.size() <= 1 && array_->item_size() % width_ == 0;
  const bool fits = is_flat || shape == features.item_shape() ||
                    (!shape.empty() && shape[0] * width_ == array_->item_size());
  if (array_->items() != features.items() || !fits || count() < 1 || count() > most_tangents)
    throw input_error(
        "{} has {} items of shape ({}), but {} has {} examples of {} features\nGive an array of (examples, "
        "tangents, features), with up to {} tangents.",
        array_->name(), array_->items(), fmt::join(shape, ", "), features.name(), features.items(), width_,
        most_tangents);
  array_->pair_with(features.row_names(), true);
}

void TangentSource::for_pieces(Range rows,
                               const std::function<void(Range, std::vector<double>&)>& use) const {
  const Index at_once = ceil_div(1 << 20, array_->item_size());
  std::vector<double> values;
  for (Index first = rows.first; first < rows.last; first += at_once) {
    const Range piece{first, std::min(first + at_once, rows.last)};
    values.resize(piece.size() * array_->item_size());
    array_->read(first, piece.size(), values.data());
    require_finite(*array_, first, values);
    use(piece, values);
  }
}

std::int64_t TangentSource::fingerprint(const Ranks& ranks) const {
  std::uint64_t sum = 0;
  ranks.on_each([&] {
    const Range mine = Range{0, array_->items()}.piece(ranks.rank(), ranks.size());
    for_pieces(mine, [&](Range piece, const std::vector<double>& values) {
      Index place = piece.first * array_->item_size();
      for (const double value : values) sum += mixed(std::bit_cast<std::uint64_t>(value), place++);
    });
  });
  return ranks.sum(static_cast<std::int64_t>(sum));
}

void TangentSource::load(Range rows, const Scaling& scaling, Block<float> out, Device& device) const {
  std::vector<double> factors;
  for (const double scale : scaling.scale) factors.push_back(scale > 0 ? 1 / scale : 0);
  std::vector<float> narrow;
  for_pieces(rows, [&](Range piece, std::vector<double>& values) {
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
