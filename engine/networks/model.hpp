#pragma once

#include <array>
#include <string>
#include <vector>

#include "engine/io/choices.hpp"
#include "engine/io/hdf5.hpp"
#include "kernels/networks/outputs.hpp"

namespace infogeo {

constexpr auto names_of(Activation /*unused*/) { return std::array{"relu", "tanh", "sigmoid"}; }
constexpr auto names_of(Likelihood /*unused*/) { return std::array{"softmax", "bernoulli", "gaussian"}; }

}  // namespace infogeo

namespace infogeo::networks {

inline constexpr FileFormat network_format{"infogeo-network", 1, "a network"};

inline constexpr Index widest_layer = 16384;

/// A multilayer network. Its parameters are each layer's (outputs, inputs + 1) matrix in turn, whose last
/// column holds the biases.
struct Architecture {
  std::vector<Index> widths;  // from the features to the outputs
  Activation activation = Activation::relu;
  Likelihood likelihood = Likelihood::softmax;

  Index layers() const { return std::ssize(widths) - 1; }
  Index inputs(Index layer) const { return widths[layer] + 1; }
  Index outputs(Index layer) const { return widths[layer + 1]; }
  Index target_width() const { return likelihood == Likelihood::softmax ? 1 : widths.back(); }

  Index parameters_before(Index layer) const {
    Index count = 0;
    for (Index earlier = 0; earlier < layer; ++earlier) count += outputs(earlier) * inputs(earlier);
    return count;
  }
  Index parameters() const { return parameters_before(layers()); }
  /// The network of the first `count` layers, whose parameters are a prefix of this one's.
  Architecture first_layers(Index count) const {
    return {{widths.begin(), widths.begin() + count + 1}, activation, likelihood};
  }
  template <class T>
  Block<T> part(T* parameters, Index layer) const {
    return {parameters + parameters_before(layer), outputs(layer), inputs(layer)};
  }
};

/// How features are standardised: each column by its own spread, or all by one, as suits pixels.
enum class FeatureScaling { automatic, columns, shared, none };
constexpr auto names_of(FeatureScaling /*unused*/) { return std::array{"auto", "columns", "shared", "none"}; }

/// A user's value is offset + scale times the network's. A scale of 0 marks a constant column.
struct Scaling {
  std::vector<double> offset;
  std::vector<double> scale;
};

/// How a user's columns and labels become a network's numbers.
struct Encoding {
  std::vector<std::string> feature_names;  // if a table gave them
  std::vector<Index> feature_shape;        // of an example, if it is known
  Scaling input;
  Scaling output;                    // empty for softmax
  std::vector<std::string> classes;  // for softmax
  bool classes_are_numbers = true;
  bool autoencoder = false;
};

/// Means over examples. The error is the share that is wrong, or the mean square in the user's units.
struct Scores {
  double loss = NAN;
  double error = NAN;
};

struct Model {
  Architecture architecture;
  Encoding encoding;
  std::vector<float> weights;

  /// Whether its outputs are classes, or yes and no.
  bool classifies() const { return architecture.likelihood != Likelihood::gaussian && !encoding.autoencoder; }

  /// How many layers lead to its codes: an auto-encoder's middle, or else the last hidden layer.
  Index code_layer() const {
    return encoding.autoencoder ? architecture.layers() / 2 : architecture.layers() - 1;
  }

  static Model read(const Hdf5File& file);
  void write(Hdf5File& file) const;
};

/// Parses a list of widths such as "256,128", or "none".
std::vector<Index> hidden_widths(const std::string& text);

/// Throws an InputError if a network would be too large.
void require_few_parameters(Index parameters);

/// Draws uniform weights, scaled so that a signal neither fades nor grows through the hidden layers.
std::vector<float> initial_weights(const Architecture& architecture, Index seed);

/// Copies the layers up to the codes of `from` into `model`, and converts the first to the scaling of
/// `model`'s features. Messages call `from` by its `name`.
void take_first_layers(const Model& from, const std::string& name, Model& model);

}  // namespace infogeo::networks
