#include "tests/kernels/topic_problem.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace infogeo::test {
namespace {

std::vector<float> padded_mass(const reference::Matrix& mass) {
  const Index length = float_row_length(std::ssize(mass));
  std::vector<float> rows(mass[0].size() * length);
  for (Index k = 0; k < std::ssize(mass); ++k) {
    for (Index v = 0; v < std::ssize(mass[k]); ++v) rows[v * length + k] = static_cast<float>(mass[k][v]);
  }
  return rows;
}

std::vector<double> row_sums(const reference::Matrix& mass) {
  std::vector<double> sums;
  for (const reference::Vector& row : mass) sums.push_back(std::accumulate(row.begin(), row.end(), 0.0));
  return sums;
}

std::vector<std::int32_t> falling(Index count) {
  std::vector<std::int32_t> values(count);
  std::iota(values.rbegin(), values.rend(), 0);
  return values;
}

}  // namespace

TopicProblem::TopicProblem(Index topics, Index terms, double every_alpha, double prior_eta)
    : mass(topics, reference::Vector(terms)), alpha(topics, every_alpha), eta(prior_eta) {
  std::mt19937 random(topics);
  for (reference::Vector& topic : mass) topic[random() % terms] = 400;
  for (Index v = 0; v < terms; ++v) {
    for (int i = 0; i < 3; ++i) mass[random() % topics][v] += static_cast<double>(1 + random() % 200);
  }
}

Bag TopicProblem::document(Index entries, unsigned seed) const {
  std::mt19937 random(seed);
  std::vector<std::int32_t> words = falling(std::ssize(mass[0]));
  std::ranges::shuffle(words, random);
  Bag bag;
  for (Index i = 0; i < entries; ++i) bag.emplace_back(words.at(i), 1 + random() % 5);
  return bag;
}

reference::Matrix TopicProblem::lambda() const {
  reference::Matrix result = mass;
  for (reference::Vector& topic : result) {
    for (double& value : topic) value = eta + decay * value;
  }
  return result;
}

reference::Matrix TopicProblem::log_weights() const {
  return weighting == WordWeighting::posterior_mean ? reference::log_posterior_mean(lambda())
                                                    : reference::expected_log(lambda());
}

ProblemOnDevice::ProblemOnDevice(Device& device, const TopicProblem& problem)
    : device_(device),
      problem_(problem),
      count_(std::ssize(problem.mass)),
      terms_(std::ssize(problem.mass[0])),
      mass_(device, padded_mass(problem.mass)),
      totals_(device, row_sums(problem.mass)),
      alpha_(device, std::vector<float>(problem.alpha.begin(), problem.alpha.end())),
      words_(device, falling(terms_)),
      weight_rows_(device, std::vector(terms_ * float_row_length(count_), NAN)),
      log_scales_(device, terms_),
      row_of_word_(device, terms_),
      offsets_(device),
      entry_words_(device),
      entry_counts_(device) {
  device.topics().weigh_words(topics(), words(), problem.weighting, weights());
}

WordWeights ProblemOnDevice::weights() const {
  return {weight_rows_.matrix(float_row_length(count_)), log_scales_.view(), row_of_word_.view()};
}

DocumentFit ProblemOnDevice::fit() const {
  return {alpha_.view(), problem_.iterations, 0, problem_.tolerance_per_token, problem_.negligible_theta};
}

reference::Matrix ProblemOnDevice::by_topic(const std::vector<float>& rows, bool reversed) const {
  reference::Matrix matrix(count_, reference::Vector(terms_));
  for (Index k = 0; k < count_; ++k) {
    for (Index v = 0; v < terms_; ++v)
      matrix[k][v] = rows[(reversed ? row_of(v) : v) * float_row_length(count_) + k];
  }
  return matrix;
}

reference::Matrix ProblemOnDevice::mass() const { return by_topic(mass_.to_host(), false); }

reference::Matrix ProblemOnDevice::log_weights() const {
  const std::vector<float> log_scales = log_scales_.to_host();
  reference::Matrix logs = by_topic(weight_rows_.to_host(), true);
  for (reference::Vector& topic : logs) {
    for (Index v = 0; v < terms_; ++v) topic[v] = std::log(topic[v]) + log_scales[row_of(v)];
  }
  return logs;
}

Documents ProblemOnDevice::upload(const std::vector<Bag>& documents) {
  const std::span<Index> offsets = offsets_.stage(std::ssize(documents) + 1);
  offsets[0] = 0;
  for (std::size_t d = 0; d < documents.size(); ++d) offsets[d + 1] = offsets[d] + std::ssize(documents[d]);
  std::int32_t* words = entry_words_.stage(offsets.back()).data();
  std::int32_t* counts = entry_counts_.stage(offsets.back()).data();
  for (const Bag& document : documents) {
    for (const auto& [word, count] : document) {
      *words++ = word;
      *counts++ = count;
    }
  }
  return {offsets_.send(), entry_words_.send(), entry_counts_.send(), offsets.data()};
}

reference::Matrix ProblemOnDevice::gamma(const std::vector<Bag>& documents) {
  const Buffer<float> result(device_, std::ssize(documents) * count_);
  device_.topics().infer(upload(documents), weights(), fit(), result.matrix(count_));
  const std::vector<float> values = result.to_host();
  reference::Matrix rows;
  for (auto row = values.begin(); row != values.end(); row += count_) rows.emplace_back(row, row + count_);
  return rows;
}

std::vector<std::int64_t> ProblemOnDevice::counts(const std::vector<Bag>& documents, float scale,
                                                  std::int64_t* flops) {
  const Index length = count_row_length(count_);
  const Buffer<std::int64_t> result(device_, std::vector<std::int64_t>(terms_ * length + 1, -7));
  std::int64_t* start = result.view().data;
  device_.topics().expected_counts(upload(documents), weights(), fit(),
                                   {{start, {terms_, length}}, start + terms_ * length, scale, flops});
  return result.to_host();
}

}  // namespace infogeo::test
