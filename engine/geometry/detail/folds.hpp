#pragma once

#include "engine/io/array/labels.hpp"
#include "kernels/core/view.hpp"

namespace infogeo::geometry {

/// Each item's fold. A group stays whole: from the largest down, each joins the fold that is smallest so far.
/// With a fold for each group, the folds are in the groups' order.
std::vector<std::int32_t> folds_by_group(const Labels& groups, Index folds);

/// Each class is shuffled and dealt round the folds.
std::vector<std::int32_t> stratified_folds(const Labels& classes, Index folds, Index seed);

}  // namespace infogeo::geometry
