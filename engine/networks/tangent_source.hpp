#pragma once

#include "engine/networks/source.hpp"
#include "engine/runtime/runtime.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/dense/block.hpp"

namespace infogeo::networks {

inline constexpr Index most_tangents = 128;

/// Throws if the features were rearranged, so that their tangents' order would be in doubt.
void require_own_order(const ArrayReader& features);

/// Gram-Schmidt, in order. A row that adds no direction becomes zeros.
void orthonormalise_in_order(Block<double> rows);

/// A user's ARRAY with some directions for each example, in the features' units.
class TangentSource {
 public:
  /// Throws unless it suits the features. Collective.
  TangentSource(const Source& source, const ArrayReader& features, bool batch_last, const Ranks& ranks);

  /// How many tangents each example has.
  Index count() const { return items_->array().item_size() / width_; }
  /// A hash of every value. Collective.
  std::int64_t fingerprint(const Ranks& ranks) const;
  /// Reads the tangents, and makes them orthonormal in standard units. Each row of `out` gets one example's
  /// tangents, and then zeros.
  void load(Range rows, const Scaling& scaling, Block<float> out, Device& device) const;

 private:
  Index rows_in_a_block() const { return ceil_div(1 << 20, items_->array().item_size()); }

  Index width_;
  std::optional<Items> items_;
};

/// The tangents of one rank's examples, on its device.
class Tangents {
 public:
  /// Collective.
  Tangents(const TangentSource& source, Range rows, const Encoding& encoding, Runtime& runtime);

  Index count() const { return count_; }
  /// An example's tangents lie end to end in its row.
  Block<const float> rows() const { return rows_; }

 private:
  Index count_;
  Buffer<float> memory_;
  Block<float> rows_;
};

}  // namespace infogeo::networks
