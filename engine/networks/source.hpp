#pragma once

#include <optional>

#include "engine/data/items.hpp"
#include "engine/networks/model.hpp"
#include "engine/runtime/shared_input.hpp"

namespace infogeo::networks {

/// A user's ARRAYs. The labels may be empty.
struct ExampleFiles {
  Source features;
  Source labels;
  bool batch_last = false;

  /// The files or memory that hold them.
  std::vector<Source> sources() const;
};

/// The rows, which then refuse a value that is not finite.
Items finite_rows(const Items& rows);

/// Reads a user's examples as a network takes them. No call is collective.
class ExampleSource {
 public:
  /// Opens training examples, for a network that is yet to be made.
  ExampleSource(const ExampleFiles& files, Likelihood likelihood, bool autoencoder,
                const std::vector<std::string>& feature_names = {});
  /// Throws unless the examples suit the model.
  ExampleSource(const ExampleFiles& files, const Model& model);

  Index rows() const { return features_.size(); }
  const ArrayReader& features() const { return features_.array(); }
  const Items& feature_rows() const { return features_; }
  /// What a Bernoulli or Gaussian output is to give, or null.
  const Items* real_targets() const;
  /// A softmax's classes, or null.
  const Labels* labels() const { return labels_ ? &*labels_ : nullptr; }

  /// Standardises the features, and appends a one to each row. `targets` may be null.
  template <class Real>
  void read(Range rows, const Encoding& encoding, Real* inputs, Real* targets) const;

 private:
  void adopt_classes(const std::vector<std::string>& classes);

  Items features_;
  Likelihood likelihood_;
  bool autoencoder_;
  std::optional<Items> targets_;
  std::optional<Labels> labels_;
};

/// Opens an ExampleSource on every rank. Collective.
template <class... Purpose>
ExampleSource open_on_each(const Ranks& ranks, const ExampleFiles& files, const Purpose&... purpose) {
  for (const Source& file : files.sources()) require_same_on_all_ranks(ranks, file);
  std::optional<ExampleSource> source;
  ranks.on_each([&] { source.emplace(files, purpose...); });
  return std::move(*source);
}

/// The features' names and the classes' sizes, in a line.
std::string describe_examples(const ExampleSource& source);

/// Throws if whole numbers look more like quantities, such as prices.
void require_classes(const Labels& labels);

/// Throws if the test's targets are the training's in another order.
void require_same_targets(const ExampleSource& training, const ExampleSource& test);

}  // namespace infogeo::networks
