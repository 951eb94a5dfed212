#pragma once

#include <algorithm>
#include <list>

#include "kernels/core/buffer.hpp"
#include "kernels/test_functions/recipe.hpp"

namespace infogeo {

/// A LinearMap on a device. Zeros fill each column up to the stride.
struct MapTable {
  static constexpr Index granule = 24;  // three of the widest vectors

  const double* cells;
  Index outputs;
  Index inputs;
  Index stride;
};

/// A TestRecipe as a kernel takes it. What is left out is null.
struct TestTables {
  /// A vector's load may begin or end this far outside a table.
  static constexpr Index margin = 16;

  Index dimension;
  Index width;  // of z
  double inverse_dimension;
  double inverse_span;  // 1 / (dimension - 1)
  double optimum;

  const double* origin;
  MapTable first;
  Warp warp;
  MapTable second;
  const double* shift;
  const double* scale;
  const double* extra;
  double constants[2];
};

/// Owns the memory behind a TestTables.
class UploadedRecipe {
 public:
  UploadedRecipe(Device& device, const TestRecipe& recipe)
      : device_(device),
        tables_{.dimension = recipe.dimension,
                .width = recipe.second.outputs > 0 ? recipe.second.outputs : recipe.dimension,
                .inverse_dimension = 1.0 / recipe.dimension,
                .inverse_span = 1.0 / std::max<Index>(recipe.dimension - 1, 1),
                .optimum = recipe.optimum,
                .origin = upload(recipe.origin),
                .first = upload(recipe.first),
                .warp = recipe.warp,
                .second = upload(recipe.second),
                .shift = upload(recipe.shift),
                .scale = upload(recipe.scale),
                .extra = upload(recipe.extra),
                .constants = {recipe.constants[0], recipe.constants[1]}} {}

  const TestTables& tables() const { return tables_; }

 private:
  const double* upload(const std::vector<double>& table) {
    if (table.empty()) return nullptr;
    std::vector<double> padded(table.size() + 2 * TestTables::margin);
    std::ranges::copy(table, padded.begin() + TestTables::margin);
    return buffers_.emplace_back(device_, padded).view().data + TestTables::margin;
  }

  MapTable upload(const LinearMap& map) {
    if (map.cells.empty()) return {};
    const Index stride = round_up(map.outputs, MapTable::granule);
    std::vector<double> padded(map.inputs * stride);
    for (Index input = 0; input < map.inputs; ++input)
      std::copy_n(&map.cells[input * map.outputs], map.outputs, &padded[input * stride]);
    return {buffers_.emplace_back(device_, padded).view().data, map.outputs, map.inputs, stride};
  }

  Device& device_;
  std::list<Buffer<double>> buffers_;
  TestTables tables_;
};

}  // namespace infogeo
