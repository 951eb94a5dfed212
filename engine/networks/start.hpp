#pragma once

#include "engine/networks/model.hpp"

namespace infogeo::networks {

inline constexpr Index widest_layer = 16384;

/// From the text of --hidden.
std::vector<Index> hidden_widths(const std::string& text);

/// Throws an InputError if a network would be too large.
void require_few_parameters(Index parameters);

/// Uniform, and scaled so that a signal neither fades nor grows through the hidden layers.
std::vector<float> initial_weights(const Architecture& architecture, Index seed);

/// Copies the layers up to the codes of `from`, the file `name`, and allows for its other units of features.
void take_first_layers(const Model& from, const std::string& name, Model& model);

}  // namespace infogeo::networks
