#include "engine/networks/start.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/numbers.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::networks {

std::vector<Index> hidden_widths(const std::string& text) {
  std::vector<Index> widths;
  if (text == "none") return widths;
  for (const auto part : std::views::split(text, ',')) {
    widths.push_back(parse_number<Index>(trim(std::string_view(part.begin(), part.end()))).value_or(0));
  }
  if (widths.empty() || std::ranges::min(widths) < 1 || std::ranges::max(widths) > widest_layer)
    throw InputError(
        fmt::format("{} '{}' is not a list of widths from 1 to {}\nWrite it as in 256,128, or as none.",
                    key("hidden"), text, widest_layer));
  return widths;
}

void require_few_parameters(Index parameters) {
  if (parameters > Index{1} << 30)
    throw InputError(fmt::format("the network would have {} parameters, and the limit is 2^30\nNarrow {}.",
                                 parameters, key("hidden")));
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
    throw InputError(
        fmt::format("{} takes {} features, but the examples have {}\nIf it took in a column of labels, "
                    "pretrain it {} that.",
                    name, from.architecture.widths[0], model.architecture.widths[0], key("without")));
  if (!theirs.feature_names.empty() && !ours.feature_names.empty() &&
      theirs.feature_names != ours.feature_names) {
    const auto [its, mine] = std::ranges::mismatch(theirs.feature_names, ours.feature_names);
    throw InputError(
        fmt::format("{} has the column '{}' where the examples have '{}'\nGive them its columns, in order.",
                    name, excerpt(*its), excerpt(*mine)));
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
