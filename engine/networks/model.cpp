#include "engine/networks/model.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "kernels/core/error.hpp"

namespace infogeo::networks {
namespace {

template <class Kind>
Kind kind_named(const std::string& name, const std::vector<std::string>& names) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw InputError(fmt::format("'{}' is none of {}", name, fmt::join(names, ", ")));
  return static_cast<Kind>(found - names.begin());
}

std::string layer_path(Index layer, const char* name) { return fmt::format("/layers/{}/{}", layer, name); }

template <class T>
std::vector<T> finite_values(const Dataset& dataset, const Shape& shape) {
  dataset.require_shape(shape);
  std::vector<T> values = dataset.read_all<T>();
  if (values.empty() || !std::ranges::all_of(values, [](T value) { return std::isfinite(value); }))
    throw InputError(fmt::format("{} is empty or not finite\nThe file is damaged.", dataset.name()));
  return values;
}

Scaling read_scaling(const Hdf5File& file, const std::string& group, Index width) {
  return {finite_values<double>(file.dataset(group + "/offset"), {width}),
          finite_values<double>(file.dataset(group + "/scale"), {width})};
}

void write_scaling(Hdf5File& file, const std::string& group, const Scaling& scaling) {
  file.write(group + "/offset", scaling.offset);
  file.write(group + "/scale", scaling.scale);
}

std::vector<std::string> names_in(const Dataset& dataset, Index count) {
  dataset.require_shape({count});
  return dataset.read_strings();
}

}  // namespace

Activation activation_named(const std::string& name) {
  return kind_named<Activation>(name, activation_names);
}
Likelihood likelihood_named(const std::string& name) {
  return kind_named<Likelihood>(name, likelihood_names);
}

Model Model::read(const Hdf5File& file) {
  Model model{{{},
               activation_named(file.attribute<std::string>("activation")),
               likelihood_named(file.attribute<std::string>("likelihood"))}};
  std::vector<Index>& widths = model.architecture.widths;
  for (Index layer = 0; layer < std::max<Index>(file.attribute<Index>("layers"), 1); ++layer) {
    const Dataset matrix = file.dataset(layer_path(layer, "weights"));
    const std::vector<float> weights = finite_values<float>(matrix, {-1, layer == 0 ? -1 : widths.back()});
    if (layer == 0) widths.push_back(matrix.shape()[1]);
    widths.push_back(matrix.shape()[0]);
    const float* row = weights.data();
    for (const float bias :
         finite_values<float>(file.dataset(layer_path(layer, "biases")), {widths.back()})) {
      model.weights.insert(model.weights.end(), row, row + widths[layer]);
      model.weights.push_back(bias);
      row += widths[layer];
    }
  }

  Encoding& encoding = model.encoding;
  encoding.autoencoder = file.attribute<bool>("autoencoder");
  encoding.input = read_scaling(file, "/input", widths.front());
  if (file.has("/input/shape")) encoding.feature_shape = file.dataset("/input/shape").read_all<Index>();
  if (file.has("/feature_names"))
    encoding.feature_names = names_in(file.dataset("/feature_names"), widths.front());
  if (model.architecture.likelihood == Likelihood::softmax) {
    encoding.classes = names_in(file.dataset("/classes"), widths.back());
    encoding.classes_are_numbers = file.attribute<bool>("are_numbers", "/classes");
  } else {
    encoding.output = read_scaling(file, "/output", widths.back());
  }
  return model;
}

void Model::write(Hdf5File& file) const {
  for (Index layer = 0; layer < architecture.layers(); ++layer) {
    const Block<const float> part = architecture.part(weights.data(), layer);
    std::vector<float> matrix;
    std::vector<float> biases;
    for (Index row = 0; row < part.rows; ++row) {
      matrix.insert(matrix.end(), part[row], part[row] + part.columns - 1);
      biases.push_back(part[row][part.columns - 1]);
    }
    file.write(layer_path(layer, "weights"), matrix, {part.rows, part.columns - 1});
    file.write(layer_path(layer, "biases"), biases);
  }
  write_scaling(file, "/input", encoding.input);
  if (encoding.feature_shape.size() > 1) file.write("/input/shape", encoding.feature_shape);
  if (!encoding.feature_names.empty()) file.write_strings("/feature_names", encoding.feature_names);
  if (architecture.likelihood == Likelihood::softmax) {
    file.write_strings("/classes", encoding.classes);
    file.set_attributes({{"are_numbers", encoding.classes_are_numbers}}, "/classes");
  } else {
    write_scaling(file, "/output", encoding.output);
  }
  file.set_attributes({{"layers", architecture.layers()},
                       {"activation", activation_names[static_cast<int>(architecture.activation)]},
                       {"likelihood", likelihood_names[static_cast<int>(architecture.likelihood)]},
                       {"autoencoder", encoding.autoencoder}});
}

}  // namespace infogeo::networks
