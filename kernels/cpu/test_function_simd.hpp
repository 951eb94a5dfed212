#pragma once

// The inner loops of the test functions. Lanes run along a row, and in `finish` across rows. They read whole
// vectors, up to TestTables::margin outside what they are given, and discard the surplus lanes.

#include "kernels/test_functions/tables.hpp"

namespace infogeo::cpu {

struct StridedRows {
  const double* data;
  Index stride;
};

/// Coordinates `first` up to `last` of some points and of their z. The rows' data begin at `first`.
struct PointTile {
  StridedRows x;
  StridedRows z;
  Index rows;
  Index first;
  Index last;
};

/// Sum k of piece p of row r lies at data[(p * per_piece + k) * stride + r].
struct PieceSums {
  static constexpr Index per_piece = 3;

  double* data;
  Index stride;
};

struct TestFunctionSimd {
  static constexpr Index rows_at_once = 4;

  /// Returns z, which lies in one of two scratch arrays. Each has rows of `stride`, as many as a multiple of
  /// `rows_at_once`.
  const double* (*rotate)(const TestTables& tables, StridedRows x, Index rows, double* one, double* other,
                          Index stride);
  void (*sum)(const TestTables& tables, const PointTile& tile, PieceSums sums);
  void (*finish)(const TestTables& tables, PieceSums sums, Index pieces, View<double> values);
};

TestFunctionSimd dispatch_test_function_simd(Formula formula);

}  // namespace infogeo::cpu
