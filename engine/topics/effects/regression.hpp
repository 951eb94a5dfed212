#pragma once

// Least squares of every topic's proportion on the same columns, with errors that allow unequal variances.

#include <array>
#include <span>
#include <vector>

#include "engine/maths/linear_algebra.hpp"
#include "engine/runtime/reproducible_sum.hpp"
#include "engine/topics/effects/covariate.hpp"

namespace infogeo::topics {

constexpr Index most_effect_columns = 8;

/// The documents' rows of a regression, which are sparse. The covariates must outlive it.
class Design {
 public:
  struct Entry {
    Index coefficient;
    double value;
  };
  /// In the order of the coefficients.
  struct Row {
    std::array<Entry, most_effect_columns + 1> entries;
    Index size = 0;

    const Entry* begin() const { return entries.data(); }
    const Entry* end() const { return entries.data() + size; }
  };

  /// An intercept, and then each covariate's terms. Throws if they cannot be told apart.
  static Design of_effects(std::span<const Covariate> covariates, const std::vector<bool>& is_used) {
    return {covariates, false, is_used};
  }
  /// The mean of each level.
  static Design of_levels(const Covariate& covariate, const std::vector<bool>& is_used) {
    return {{&covariate, 1}, true, is_used};
  }

  Index size() const { return inverse_.rows(); }
  Row row(Index document) const;
  /// (X^T X)^-1
  const Matrix& inverse() const { return inverse_; }

 private:
  friend class Regression;

  Design(std::span<const Covariate> covariates, bool by_level, const std::vector<bool>& is_used);
  /// Calls `take(row, documents)`. Equal rows may come together.
  void for_each_row(const std::vector<bool>& is_used,
                    const std::function<void(const Row&, double)>& take) const;
  void weigh_documents(const std::vector<bool>& is_used);
  /// 1 - x^T (X^T X)^-1 x, or 0 for a document that the fit must pass through.
  double residual_share(const Row& row) const;

  std::span<const Covariate> covariates_;
  bool by_level_;
  Index documents_ = 0;
  Matrix inverse_;
  /// The coefficients that some row has both of, and each such pair's place in that list.
  std::vector<std::pair<Index, Index>> pairs_;
  Eigen::MatrixXi place_of_pair_;
  // A coefficient is sum c y over the documents. These are of each coefficient's weights c.
  Vector degrees_;
  Vector skew_;  // sum c^3 / sum c^2
  Vector lone_;  // sum c^2 over the documents without a residual
};

/// A variance that is itself estimated.
struct Variance {
  double value = 0;
  double degrees = 0;
};

/// Gathers the residuals of coefficients that are known already.
class Regression {
 public:
  /// `coefficients` is [design.size(), topics]. The design must outlive this.
  Regression(const Design& design, RowMatrix coefficients);

  /// Adds consecutive documents, whose proportions are the rows of `y`. Threads may call it together.
  void add(Index first_document, const RowMatrix& y, const std::vector<bool>& is_used);
  /// Collective.
  void finish(const Ranks& ranks);

  /// The 95% interval around `estimate`, with the variances of `more` added to the documents'.
  Interval interval(Index coefficient, Index topic, double estimate, std::span<const Variance> more) const;

 private:
  const Design& design_;
  RowMatrix coefficients_;
  /// [pairs + 2, topics]: each pair's weighted squares of residuals, and then the plain squares and cubes.
  ReproducibleSums sums_;
  RowMatrix variances_;
  Vector skew_;  // of each topic's residuals: the third moment over the second
};

}  // namespace infogeo::topics
