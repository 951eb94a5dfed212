#include "engine/topics/effects/regression.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <map>

#include "engine/io/errors.hpp"

namespace infogeo::topics {
namespace {

constexpr Index most_residual_sums = Index{1} << 25;

Index sums_for(Index pairs, Index topics) {
  if ((pairs + 2) * topics > most_residual_sums) {
    throw input_error(
        "the columns' groups meet in {} pairs, which is too many for {} topics\nGive {} fewer columns.",
        pairs, topics, key("by"));
  }
  return (pairs + 2) * topics;
}

}  // namespace

Design::Design(std::span<const Covariate> covariates, bool by_level, const std::vector<bool>& is_used)
    : covariates_(covariates), by_level_(by_level), documents_(std::ranges::count(is_used, true)) {
  Index size = 1;
  std::vector<std::string> names;
  for (const Covariate& covariate : covariates) {
    size += by_level ? std::ssize(covariate.levels) - 1 : covariate.terms();
    names.push_back(covariate.name);
  }
  const std::string named = fmt::format("'{}'", fmt::join(names, "' and '"));
  if (size > most_effect_terms + 1)
    throw input_error("{} have {} terms, and the limit is {}", named, size - 1, most_effect_terms);
  if (!by_level && documents_ <= size) {
    throw input_error(
        "only {} documents can be used, and an interval for the effects of {} needs at least {}", documents_,
        named, size + 1);
  }

  Matrix gram = Matrix::Zero(size, size);
  place_of_pair_.setConstant(size, size, -1);
  for_each_row(is_used, [&](const Row& row, double documents) {
    for (const Entry& a : row) {
      for (const Entry& b : row) {
        gram(a.coefficient, b.coefficient) += documents * a.value * b.value;
        if (b.coefficient < a.coefficient || place_of_pair_(a.coefficient, b.coefficient) >= 0) continue;
        place_of_pair_(a.coefficient, b.coefficient) = static_cast<int>(pairs_.size());
        pairs_.emplace_back(a.coefficient, b.coefficient);
      }
    }
  });
  inverse_ = inverse_of_positive(gram);
  // These are the variance inflation factors.
  if (!(gram.diagonal().array() * inverse_.diagonal().array() < 1e10).all()) {
    throw input_error(
        "the effects of {} cannot be told apart, since some values follow from the others\nGive {} "
        "fewer columns.",
        named, key("by"));
  }
  weigh_documents(is_used);
}

Design::Row Design::row(Index document) const {
  Row row;
  row.entries[row.size++] = {by_level_ ? covariates_[0].level[document] : 0, 1};
  if (by_level_) return row;
  for (Index first = 1; const Covariate& covariate : covariates_) {
    if (covariate.has_slope()) {
      row.entries[row.size++] = {first, covariate.value[document]};
    } else if (covariate.level[document] > 0) {
      row.entries[row.size++] = {first + covariate.level[document] - 1, 1};
    }
    first += covariate.terms();
  }
  return row;
}

void Design::for_each_row(const std::vector<bool>& is_used,
                          const std::function<void(const Row&, double)>& take) const {
  const bool rows_repeat = by_level_ || std::ranges::none_of(covariates_, &Covariate::has_slope);
  std::map<Index, std::pair<Index, double>> cells;  // a document of each, and how many it has
  for (Index d = 0; d < std::ssize(is_used); ++d) {
    if (!is_used[d]) continue;
    if (!rows_repeat) {
      take(row(d), 1);
      continue;
    }
    Index cell = 0;
    for (const Covariate& covariate : covariates_)
      cell = cell * std::ssize(covariate.levels) + covariate.level[d];
    ++cells.try_emplace(cell, d, 0).first->second.second;
  }
  for (const auto& [cell, members] : cells) take(row(members.first), members.second);
}

double Design::residual_share(const Row& row) const {
  double share = 1;
  for (const Entry& a : row) {
    for (const Entry& b : row) share -= a.value * b.value * inverse_(a.coefficient, b.coefficient);
  }
  return share < 1e-7 ? 0 : share;
}

// The degrees of freedom are Satterthwaite's under equal variances, which for groups are those of Bell and
// McCaffrey (2002).
void Design::weigh_documents(const std::vector<bool>& is_used) {
  Eigen::ArrayXd weights(size());
  Eigen::ArrayXd cubes = Eigen::ArrayXd::Zero(size());
  Eigen::ArrayXd fourths = cubes;
  Eigen::ArrayXd lone = cubes;
  for_each_row(is_used, [&](const Row& row, double documents) {
    weights.setZero();
    for (const Entry& entry : row) weights += entry.value * inverse_.col(entry.coefficient).array();
    cubes += documents * weights.cube();
    if (const double share = residual_share(row); share > 0) {
      fourths += documents / share * weights.square().square();
    } else {
      lone += weights.square();
    }
  });
  const Eigen::ArrayXd squares = inverse_.diagonal();
  const auto left = static_cast<double>(std::max<Index>(documents_ - size(), 1));
  degrees_ = (squares.square() / (fourths + lone.square() / left)).max(1).min(left);
  skew_ = cubes / squares;
  lone_ = lone;
}

Regression::Regression(const Design& design, RowMatrix coefficients)
    : design_(design),
      coefficients_(std::move(coefficients)),
      sums_(sums_for(std::ssize(design.pairs_), coefficients_.cols())) {}

void Regression::add(Index first_document, const RowMatrix& y, const std::vector<bool>& is_used) {
  using Sums = Eigen::Array<double, 1, Eigen::Dynamic>;
  const Index topics = y.cols();
  const Index pairs = std::ssize(design_.pairs_);
  std::map<Index, Sums> sums;
  const auto sums_at = [&](Index place) -> Sums& {
    return sums.try_emplace(place, Sums::Zero(topics)).first->second;
  };
  Sums residuals(topics);
  for (Index i = 0; i < y.rows(); ++i) {
    if (!is_used[first_document + i]) continue;
    const Design::Row row = design_.row(first_document + i);
    const double share = design_.residual_share(row);
    if (share == 0) continue;
    residuals = y.row(i);
    for (const Design::Entry& entry : row)
      residuals -= entry.value * coefficients_.row(entry.coefficient).array();
    sums_at(pairs) += residuals.square();
    sums_at(pairs + 1) += residuals.cube();
    // HC2 (MacKinnon and White, 1985)
    for (const Design::Entry* a = row.begin(); a != row.end(); ++a) {
      for (const Design::Entry* b = a; b != row.end(); ++b)
        sums_at(design_.place_of_pair_(a->coefficient, b->coefficient)) +=
            a->value * b->value / share * residuals.square();
    }
  }
#pragma omp critical(infogeo_regression_sums)
  for (const auto& [place, of_topics] : sums) {
    for (Index k = 0; k < topics; ++k) sums_.add(place * topics + k, of_topics[k]);
  }
}

void Regression::finish(const Ranks& ranks) {
  const Index pairs = std::ssize(design_.pairs_);
  const std::vector<double> totals = sums_.totals(ranks);
  const Eigen::Map<const RowMatrix> sums(totals.data(), pairs + 2, coefficients_.cols());
  skew_ = sums.row(pairs + 1).array() / sums.row(pairs).array().max(1e-12);
  // A document without a residual is taken to vary as the average one does.
  const auto left = static_cast<double>(std::max<Index>(design_.documents_ - design_.size(), 1));
  variances_.setZero(design_.size(), sums.cols());
  for (Index j = 0; j < design_.size(); ++j) {
    variances_.row(j) = design_.lone_[j] / left * sums.row(pairs);
    for (Index place = 0; const auto& [a, b] : design_.pairs_) {
      const double weight = (a == b ? 1 : 2) * design_.inverse_(a, j) * design_.inverse_(b, j);
      if (weight != 0) variances_.row(j) += weight * sums.row(place);
      ++place;
    }
  }
}

Interval Regression::interval(Index coefficient, Index topic, double estimate,
                              std::span<const Variance> more) const {
  double variance = std::max(variances_(coefficient, topic), 1e-30);
  double doubt = variance * variance / design_.degrees_[coefficient];
  for (const Variance& part : more) {
    variance += part.value;
    doubt += part.value * part.value / part.degrees;
  }
  const double t = boost::math::quantile(boost::math::students_t(variance * variance / doubt), 0.975);
  // Proportions are skewed: a small group that happens to be low also varies little. So, as in Wilson's
  // (1927) interval, the variance moves with the value that is tested.
  constexpr double z = 1.959964;
  const double shift = z * z / 2 * design_.skew_[coefficient] * skew_[topic];
  const double reach = std::sqrt(t * t * variance + shift * shift);
  return {estimate, std::min(estimate + shift - reach, estimate),
          std::max(estimate + shift + reach, estimate)};
}

}  // namespace infogeo::topics
