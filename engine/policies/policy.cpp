#include "engine/policies/policy.hpp"

#include <algorithm>

#include "engine/io/errors.hpp"

namespace infogeo::policies {
namespace {

constexpr Index most_weights = Index{1} << 24;
constexpr double first_log_sigma = -0.5;

}  // namespace

Policy Policy::untrained(const Spaces& spaces, const std::string& hidden, Index seed) {
  Policy policy{spaces,
                {networks::hidden_widths(hidden), Activation::tanh},
                {std::vector<double>(spaces.observations, 0), std::vector<double>(spaces.observations, 1)}};
  networks::Architecture& architecture = policy.architecture;
  architecture.widths.insert(architecture.widths.begin(), spaces.observations);
  architecture.widths.push_back(spaces.outputs);
  if (policy.weights() > most_weights)
    throw input_error("the policy would have {} weights, and the limit is 2^24\nNarrow {}.", policy.weights(),
                      key("hidden"));
  policy.parameters.setZero(policy.size());
  std::copy_n(networks::initial_weights(architecture, seed).begin(),
              architecture.parameters_before(architecture.layers() - 1), policy.parameters.data());
  policy.parameters.tail(policy.size() - policy.weights()).setConstant(first_log_sigma);
  return policy;
}

Policy Policy::read(const Hdf5File& file) {
  const auto require = [&](bool holds) {
    if (!holds) throw input_error("{} holds no sound policy\nThe file is damaged.", file.name());
  };
  const auto list = [&](const char* path, Index size) {
    file.dataset(path).require_shape({size});
    std::vector<double> values = file.dataset(path).read_all<double>();
    require(std::ranges::none_of(values, [](double x) { return std::isnan(x); }));
    return values;
  };
  require(file.dataset("/widths").size() <= most_weights);
  Policy policy{.architecture = {file.dataset("/widths").read_all<Index>(), Activation::tanh}};
  const std::vector<Index>& widths = policy.architecture.widths;
  require(widths.size() >= 2 && std::ranges::min(widths) >= 1 &&
          std::ranges::max(widths) <= networks::widest_layer && policy.weights() <= most_weights);
  policy.spaces = {widths.front(), widths.back()};
  if (file.has("/actions")) {
    policy.spaces.lower = list("/actions/lower", widths.back());
    policy.spaces.upper = list("/actions/upper", widths.back());
  }
  policy.input = {list("/input/offset", widths.front()), list("/input/scale", widths.front())};
  policy.parameters = vector_of(list("/parameters", policy.size()));
  return policy;
}

void Policy::write(Hdf5File& file) const {
  file.write("/widths", architecture.widths);
  file.write("/parameters", list_of(parameters));
  file.write("/input/offset", input.offset);
  file.write("/input/scale", input.scale);
  if (spaces.is_discrete()) return;
  file.write("/actions/lower", spaces.lower);
  file.write("/actions/upper", spaces.upper);
}

}  // namespace infogeo::policies
