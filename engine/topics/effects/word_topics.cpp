#include "engine/topics/effects/word_topics.hpp"

#include <algorithm>
#include <cmath>

#include "engine/io/errors.hpp"
#include "kernels/dense.hpp"

namespace infogeo::topics {
namespace {

/// BLAS rounds by shape, so these do not depend on the ranks.
constexpr Index words_per_product = 2048;
constexpr Index levels_per_product = 32;
/// A start that is unbiased already needs few.
constexpr int em_iterations = 100;

using FloatRows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using PooledRows =
    Eigen::Map<const Eigen::Matrix<std::int64_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

template <class Rows>
auto block_of(Rows& rows) {
  return Block<std::remove_pointer_t<decltype(rows.data())>>{rows.data(), rows.rows(), rows.cols()};
}

}  // namespace

WordTopics::WordTopics(const ModelFile& model, std::span<const Index> topics, double prior_share,
                       Device& host)
    : host_(host), terms_(model.terms()), topics_(std::ssize(topics)), table_(terms_ * topics_) {
  Eigen::Map<FloatRows> table(table_.data(), terms_, topics_);
  const std::vector<float> eta = model.eta();
  Vector tokens = Vector::Constant(topics_, 1e-6);
  const Seeds seeds = model.seeds();
  model.for_each_block([&](Range words, const std::vector<float>& block) {
    std::vector<float> rows = block;
    seeds.take_from(words, rows);
    for (Index v = words.first; v < words.last; ++v) {
      const float* lambda = &rows[(v - words.first) * model.topics()];
      for (Index k = 0; k < topics_; ++k) table(v, k) = std::max(lambda[topics[k]] - eta[v], 0.0F);
      tokens += table.row(v).cast<double>();
    }
  });
  if (tokens.sum() < 1) throw input_error("the topics of {} hold no tokens yet", model.file().name());
  // The prior is spread by the topics' sizes, so that a word without counts speaks for none of them.
  const Vector prior = prior_share * static_cast<double>(topics_) / tokens.sum() * tokens;
  Vector word_masses(terms_);
  Vector masses(topics_);
  shares_.setZero(topics_);
  for (Index v = 0; v < terms_; ++v) {
    masses = table.row(v).cast<double>().transpose() + std::max<double>(eta[v], 1e-9) * prior;
    word_masses[v] = masses.sum();
    shares_ += masses;
    table.row(v) = (masses / word_masses[v]).cwiseMax(1e-18).cast<float>();
  }
  shares_ /= word_masses.sum();
  invert_confusion(word_masses / word_masses.sum(), tokens.sum());
}

void WordTopics::for_each_block(const std::function<void(Range, RowMatrix&)>& take) const {
  const Eigen::Map<const FloatRows> table(table_.data(), terms_, topics_);
  RowMatrix rows;
  for (Index first = 0; first < terms_; first += words_per_product) {
    const Range words{first, std::min(first + words_per_product, terms_)};
    rows = table.middleRows(first, words.size()).cast<double>();
    take(words, rows);
  }
}

// C = D S D^-1 for D = diag(sqrt(shares)) and a symmetric S, whose eigenvalues are the squared canonical
// correlations of a token's word and topic.
void WordTopics::invert_confusion(const Vector& word_masses, double tokens) {
  DenseKernels<double>& dense = host_.dense<double>();
  const Vector roots = shares_.cwiseSqrt();
  RowMatrix gram = RowMatrix::Zero(topics_, topics_);
  for_each_block([&](Range words, RowMatrix& rows) {
    rows.array().colwise() *= word_masses.segment(words.first, words.size()).array().sqrt();
    rows.array().rowwise() /= roots.transpose().array();
    dense.syrk(block_of(rows), block_of(gram));
  });
  RowMatrix vectors = gram.selfadjointView<Eigen::Lower>();
  Vector values(topics_);
  int status = 0;
  dense.eigh(block_of(vectors), true, values.data(), &status);
  if (status != 0) throw std::runtime_error("the eigenvalues of the topics' overlap did not converge");
  // Below this, all the tokens together cannot tell the topics apart.
  vectors.array().colwise() /= values.array().max(std::min(1 / tokens, 1e-4)).sqrt();
  correction_.resize(topics_, topics_);
  dense.gemm(block_of(vectors).transposed(), block_of(vectors), block_of(correction_));
  correction_.array().colwise() /= roots.array();
  correction_.array().rowwise() *= roots.transpose().array();
}

RowMatrix WordTopics::unbiased_sums(const PooledWords& pooled) const {
  DenseKernels<double>& dense = host_.dense<double>();
  const PooledRows sums(pooled.sums.data(), pooled.rows, terms_);
  RowMatrix confused = RowMatrix::Zero(pooled.rows, topics_);
  for_each_block([&](Range words, RowMatrix& rows) {
    RowMatrix frequencies = sums.middleCols(words.first, words.size()).cast<double>();
    dense.gemm(block_of(frequencies), block_of(rows), block_of(confused), pooled.unit, 1);
  });
  RowMatrix corrected(pooled.rows, topics_);
  dense.gemm(block_of(confused), block_of(correction_), block_of(corrected));
  return corrected;
}

// EM, with u = theta / shares: theta <- u * sum over words of frequency p(topic | word) / (p(. | word) . u)
RowMatrix WordTopics::most_likely(const PooledWords& pooled, const RowMatrix& start,
                                  const Ranks& ranks) const {
  DenseKernels<float>& dense = host_.dense<float>();
  const Block<const float> table{table_.data(), terms_, topics_};
  const PooledRows sums(pooled.sums.data(), pooled.rows, terms_);
  const Eigen::Array<float, 1, Eigen::Dynamic> shares = shares_.transpose().cast<float>();
  RowMatrix result = RowMatrix::Zero(start.rows(), topics_);
  for (Index first = ranks.rank() * levels_per_product; first < start.rows();
       first += ranks.size() * levels_per_product) {
    const Index levels = std::min(levels_per_product, start.rows() - first);
    FloatRows frequencies = sums.middleRows(first, levels).cast<float>();
    for (Index i = 0; i < levels; ++i) frequencies.row(i) /= static_cast<float>(sums.row(first + i).sum());
    FloatRows theta = start.middleRows(first, levels).cast<float>();
    FloatRows u(levels, topics_);
    FloatRows ratios(levels, terms_);
    for (int iteration = 0; iteration < em_iterations; ++iteration) {
      // A topic that started at 0 could never rise.
      u = (theta.array().rowwise() / shares).max(iteration == 0 ? 0.02F : 1e-12F);
      dense.gemm(block_of(u), table.transposed(), block_of(ratios));
      ratios = frequencies.cwiseQuotient(ratios);
      dense.gemm(block_of(ratios), table, block_of(theta));
      theta.array() *= u.array();
    }
    result.middleRows(first, levels) = theta.cast<double>();
  }
  ranks.sum(std::span(result.data(), result.size()));  // exact, since one rank has each
  for (Index i = 0; i < result.rows(); ++i) result.row(i) /= result.row(i).sum();
  return result;
}

std::vector<float> WordTopics::word_weights() && {
  Eigen::Map<FloatRows> table(table_.data(), terms_, topics_);
  for_each_block([&](Range words, RowMatrix& rows) {
    RowMatrix weights(words.size(), topics_);
    host_.dense<double>().gemm(block_of(rows), block_of(correction_), block_of(weights));
    table.middleRows(words.first, words.size()) = weights.cast<float>();
  });
  return std::move(table_);
}

void unbiased_proportions(const Document& document, std::span<const float> word_weights,
                          std::span<double> theta) {
  const Index topics = std::ssize(theta);
  Eigen::VectorXf sum = Eigen::VectorXf::Zero(topics);
  double tokens = 0;
  for (Index i = 0; i < document.size(); ++i) {
    const Eigen::Map<const Eigen::VectorXf> weights(&word_weights[document.words[i] * topics], topics);
    sum += static_cast<float>(document.counts[i]) * weights;
    tokens += document.counts[i];
  }
  Eigen::Map<Vector>(theta.data(), topics) = sum.cast<double>() / tokens;
}

}  // namespace infogeo::topics
