#include "engine/networks/model.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "engine/io/errors.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/numbers.hpp"

namespace infogeo::networks {
namespace {

template <Choice Enum>
Enum stored_choice(const Hdf5File& file, const std::string& attribute) {
  const auto name = file.attribute<std::string>(attribute);
  if (const std::optional<Enum> choice = choice_named<Enum>(name)) return *choice;
  throw input_error("'{}' is none of {}", name, fmt::join(names_of(Enum()), ", "));
}

std::string layer_path(Index layer, const char* name) { return fmt::format("/layers/{}/{}", layer, name); }

template <class T>
std::vector<T> finite_values(const Dataset& dataset, const Shape& shape) {
  dataset.require_shape(shape);
  std::vector<T> values = dataset.read_all<T>();
  if (values.empty() || !std::ranges::all_of(values, [](T value) { return std::isfinite(value); }))
    throw input_error("{} is empty or not finite\nThe file is damaged.", dataset.name());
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

Model Model::read(const Hdf5File& file) {
  Model model{
      {{}, stored_choice<Activation>(file, "activation"), stored_choice<Likelihood>(file, "likelihood")}};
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
                       {"activation", std::string(name_of(architecture.activation))},
                       {"likelihood", std::string(name_of(architecture.likelihood))},
                       {"autoencoder", encoding.autoencoder}});
}

std::vector<Index> hidden_widths(const std::string& text) {
  std::vector<Index> widths;
  if (text == "none") return widths;
  for (const auto part : std::views::split(text, ',')) {
    widths.push_back(parse_number<Index>(trim(std::string_view(part.begin(), part.end()))).value_or(0));
  }
  if (widths.empty() || std::ranges::min(widths) < 1 || std::ranges::max(widths) > widest_layer)
    throw input_error("{} '{}' is not a list of widths from 1 to {}\nWrite it as in 256,128, or as none.",
                      key("hidden"), text, widest_layer);
  return widths;
}

void require_few_parameters(Index parameters) {
  if (parameters > Index{1} << 30)
    throw input_error("the network would have {} parameters, and the limit is 2^30\nNarrow {}.", parameters,
                      key("hidden"));
}

std::vector<float> initial_weights(const Architecture& architecture, Index seed) {
  const double hidden_gain = std::array{6.0, 3.0, 48.0}[static_cast<int>(architecture.activation)];
  std::vector<float> weights(architecture.parameters());
  for (Index layer = 0; layer < architecture.layers(); ++layer) {
    const Block<float> matrix = architecture.part(weights.data(), layer).without_last_column();
    const bool is_inner = layer > 0 && layer + 1 < architecture.layers();
    const double bound = std::sqrt((is_inner ? hidden_gain : 1) / static_cast<double>(matrix.columns));
    Random random(seed, RandomUse::initial_weights, layer);
    for (Index i = 0; i < matrix.rows; ++i) {
      double sum = 0;
      for (Index j = 0; j < matrix.columns; ++j) {
        matrix[i][j] = static_cast<float>(bound * (2 * random.uniform() - 1));
        sum += matrix[i][j];
      }
      // Sigmoids give 1/2 at rest, which the bias takes back.
      if (layer > 0 && architecture.activation == Activation::sigmoid)
        matrix[i][matrix.columns] = static_cast<float>(-sum / 2);
    }
  }
  return weights;
}

void take_first_layers(const Model& from, const std::string& name, Model& model) {
  const Encoding& theirs = from.encoding;
  const Encoding& ours = model.encoding;
  if (from.architecture.widths[0] != model.architecture.widths[0])
    throw input_error(
        "{} takes {} features, but the examples have {}\nIf it took in a column of labels, pretrain it {} "
        "that.",
        name, from.architecture.widths[0], model.architecture.widths[0], key("without"));
  if (!theirs.feature_names.empty() && !ours.feature_names.empty() &&
      theirs.feature_names != ours.feature_names) {
    const auto [its, mine] = std::ranges::mismatch(theirs.feature_names, ours.feature_names);
    throw input_error("{} has the column '{}' where the examples have '{}'\nGive them its columns, in order.",
                      name, excerpt(*its), excerpt(*mine));
  }
  std::copy_n(from.weights.begin(), from.architecture.parameters_before(from.code_layer()),
              model.weights.begin());
  const Block<float> layer = model.architecture.part(model.weights.data(), 0);
  const Index features = layer.columns - 1;
  for (Index i = 0; i < layer.rows; ++i) {
    double bias = layer[i][features];
    for (Index j = 0; j < features; ++j) {
      const double plain = theirs.input.scale[j] > 0 ? layer[i][j] / theirs.input.scale[j] : 0;
      bias += plain * (ours.input.offset[j] - theirs.input.offset[j]);
      layer[i][j] = static_cast<float>(plain * ours.input.scale[j]);
    }
    layer[i][features] = static_cast<float>(bias);
  }
}

}  // namespace infogeo::networks
