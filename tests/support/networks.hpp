#pragma once

#include "engine/networks/model.hpp"
#include "tests/reference/network.hpp"
#include "tests/support/geometry.hpp"

namespace infogeo::test {

inline const std::vector<std::string> optimizers = {"kfac",       "prong", "hessian-free", "krylov",
                                                    "natural-cg", "sgd",   "rmsprop",      "adam"};

/// A table of a, b and c, in units that are far apart, then `last`: "kind", whether a and b are on the same
/// side of their means, or "price", which is smooth.
inline void write_examples(const std::string& path, Index rows, const std::string& last, Index seed = 0) {
  Random random(seed, RandomUse::planted_matrices, 0);
  std::string text = "a,b,c," + last + "\n";
  for (Index row = 0; row < rows; ++row) {
    const double a = 2 * random.uniform() - 1;
    const double b = 2 * random.uniform() - 1;
    const std::string kind = a * b > 0 ? "same" : "=other";
    text += to_text(1e9 + 10 * a) + "," + to_text(1e-6 * b) + "," + to_text(1e5 * random.uniform()) + "," +
            (last == "kind" ? kind : to_text(5000 + 300 * (a * a + b))) + "\n";
  }
  write_file(path, text);
}

inline networks::Model load_model(const std::string& path) {
  return networks::Model::read(Hdf5File::open(path));
}

/// With no scaling, and classes from 0.
inline void save_network(const std::string& path, const reference::Network& network) {
  const auto plain = [](Index width) {
    return networks::Scaling{std::vector<double>(width, 0), std::vector<double>(width, 1)};
  };
  networks::Model model{{network.widths, network.activation, network.likelihood},
                        {.input = plain(network.widths.front()), .output = plain(network.widths.back())},
                        {network.weights.begin(), network.weights.end()}};
  for (Index k = 0; k < network.widths.back(); ++k) model.encoding.classes.push_back(std::to_string(k));
  Hdf5File file = Hdf5File::create(path, path, networks::network_format);
  model.write(file);
  file.set_attributes({{"complete", true}, {"stop_reason", "epochs"}});
  file.close();
}

}  // namespace infogeo::test
