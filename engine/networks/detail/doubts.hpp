#pragma once

// Tables that read well may still not mean what their user thinks.

#include "engine/networks/detail/source.hpp"

namespace infogeo::networks {

/// The features' names and the classes' sizes, in a line.
std::string describe_examples(const ExampleSource& source);

/// Throws if whole numbers look more like quantities, such as prices.
void require_classes(const Labels& labels);

/// Throws if the test's targets are the training's in another order.
void require_same_targets(const ExampleSource& training, const ExampleSource& test);

}  // namespace infogeo::networks
