#include "engine/text_metric/fit.hpp"

#include <bit>
#include <deque>
#include <functional>

#include "engine/io/errors.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/text_metric/corpus_pieces.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo::text_metric {
namespace {

/// The penalised loss at some logarithms of lambda.
struct MetricTrial {
  Vector logarithms;
  double loss = 0;
  Vector gradient;
  Vector curvature;  // roughly the Hessian's diagonal
  double log_likelihood = 0;
  double log_normaliser = 0;
};

/// L-BFGS (Nocedal, 1980).
class Lbfgs {
 public:
  using Loss = std::function<MetricTrial(const Vector& logarithms)>;

  Lbfgs(Loss loss, MetricTrial start) : loss_(std::move(loss)), now_(std::move(start)) {}

  const MetricTrial& now() const { return now_; }
  /// The largest change of a logarithm that the curvature suggests.
  double remaining() const { return now_.gradient.cwiseQuotient(now_.curvature).cwiseAbs().maxCoeff(); }

  /// False if no step lowers the loss.
  bool step() {
    const Vector downhill = direction();
    const double slope = downhill.dot(now_.gradient);
    double length = std::min(1.0, 2 / downhill.cwiseAbs().maxCoeff());
    for (int cuts = 0; cuts < 20; ++cuts, length /= 3) {
      MetricTrial trial = loss_(now_.logarithms + length * downhill);
      if (!(trial.loss <= now_.loss + 1e-4 * length * slope + 1e-14 * std::abs(now_.log_normaliser)))
        continue;
      const Vector change = trial.gradient - now_.gradient;
      if (change.dot(downhill) > 0) history_.emplace_back(length * downhill, change);
      if (history_.size() > 10) history_.pop_front();
      now_ = std::move(trial);
      return true;
    }
    return false;
  }

 private:
  Vector direction() const {
    Vector q = -now_.gradient;
    std::vector<double> coefficients(history_.size());
    for (std::size_t k = history_.size(); k-- > 0;) {
      const auto& [move, change] = history_[k];
      coefficients[k] = move.dot(q) / move.dot(change);
      q -= coefficients[k] * change;
    }
    q = q.cwiseQuotient(now_.curvature);
    if (!history_.empty()) {
      const auto& [move, change] = history_.back();
      q *= move.dot(change) / change.dot(change.cwiseQuotient(now_.curvature));
    }
    for (std::size_t k = 0; const auto& [move, change] : history_)
      q += (coefficients[k++] - change.dot(q) / move.dot(change)) * move;
    return q;
  }

  Loss loss_;
  MetricTrial now_;
  std::deque<std::pair<Vector, Vector>> history_;
};

/// Each rank sums its documents' terms in fixed point, and one all-reduce adds them.
class MetricLoss {
 public:
  MetricLoss(const Corpus& corpus, double penalty, std::optional<Index> cache_mebibytes,
             const Runtime& runtime)
      : runtime_(runtime),
        pieces_(corpus, Range{0, corpus.documents()}.piece(runtime.ranks().rank(), runtime.ranks().size()),
                cache_mebibytes),
        terms_(corpus.terms()),
        penalty_(penalty),
        unit_(std::ldexp(1, 62 - std::bit_width(static_cast<std::uint64_t>(corpus.documents())))) {}

  Index documents() const { return documents_; }

  /// Collective.
  MetricTrial at(const Vector& logarithms) {
    Vector lambda = softmax(logarithms.cwiseMax(logarithms.maxCoeff() - widest_span));
    broadcast_from_root(lambda.data(), terms_);
    const std::vector<std::int64_t> sums = sum_documents(lambda);
    documents_ = sums[terms_ + 1];
    const double factor = static_cast<double>(terms_) / 2 / (unit_ * static_cast<double>(documents_));
    const Vector observed = factor * Eigen::VectorX<std::int64_t>::Map(sums.data(), terms_).cast<double>();
    Normaliser normaliser = lebanon_normaliser(lambda);
    broadcast_from_root(normaliser.shares.data(), terms_);
    broadcast_from_root(&normaliser.logarithm, 1);
    const double log_likelihood =
        factor * log_range * static_cast<double>(sums[terms_]) - normaliser.logarithm;
    return {logarithms,
            penalty_ / 2 * logarithms.squaredNorm() - log_likelihood,
            penalty_ * logarithms + normaliser.shares - observed,
            penalty_ + normaliser.shares.array() * (1 + normaliser.shares.array() / 1.5),
            log_likelihood,
            normaliser.logarithm};
  }

 private:
  static constexpr double widest_span = 200;
  static constexpr double log_range = 256;  // above any -log(x . lambda)

  /// Nodes may round exp and log differently, and must still leave the search together.
  void broadcast_from_root(double* values, Index count) const {
    runtime_.ranks().broadcast(std::as_writable_bytes(std::span(values, count)));
  }

  /// Each word's share of x . lambda; log(x . lambda); and how many documents have words.
  std::vector<std::int64_t> sum_documents(const Vector& lambda) {
    std::vector<std::vector<std::int64_t>> by_thread(runtime_.threads(),
                                                     std::vector<std::int64_t>(terms_ + 2));
    const auto add = [&](const Document& document, std::int64_t* sums) {
      double weighted = 0;
      Index tokens = 0;
      for (Index e = 0; e < document.size(); ++e) {
        weighted += document.counts[e] * lambda[document.words[e]];
        tokens += document.counts[e];
      }
      if (tokens == 0) return;
      const double scale = unit_ / weighted;
      for (Index e = 0; e < document.size(); ++e)
        sums[document.words[e]] +=
            static_cast<std::int64_t>(document.counts[e] * lambda[document.words[e]] * scale);
      sums[terms_] += std::llround(std::log(weighted / static_cast<double>(tokens)) / log_range * unit_);
      ++sums[terms_ + 1];
    };
    runtime_.ranks().on_each([&] {
      pieces_.for_each([&](Index /*first*/, const DocumentSet& set) {
        parallel_for(runtime_.threads(), set.size(), 256, [&](Index first, Index last, int thread) {
          for (Index d = first; d < last; ++d) add(set[d], by_thread[thread].data());
        });
      });
    });
    for (std::size_t thread = 1; thread < by_thread.size(); ++thread) {
      for (Index j = 0; j < terms_ + 2; ++j) by_thread[0][j] += by_thread[thread][j];
    }
    runtime_.ranks().sum(by_thread[0]);
    return by_thread[0];
  }

  const Runtime& runtime_;
  CorpusPieces pieces_;
  Index terms_;
  double penalty_;
  double unit_;
  Index documents_ = 0;
};

}  // namespace

FittedMetric fit_metric(const Corpus& corpus, const FitOptions& options, std::optional<Index> cache_mebibytes,
                        Runtime& runtime) {
  MetricLoss loss(corpus, options.penalty, cache_mebibytes, runtime);
  const MetricTrial uniform = loss.at(Vector::Zero(corpus.terms()));
  if (loss.documents() == 0) throw input_error("{} has no document with a word", corpus.name());
  Lbfgs search([&](const Vector& logarithms) { return loss.at(logarithms); }, uniform);
  FittedMetric result{.documents = loss.documents()};
  Progress progress(runtime, "fitting", "steps", 0);
  while (search.remaining() > options.tolerance && result.iterations < options.iterations && search.step())
    progress.update(++result.iterations);
  result.converged = search.remaining() <= options.tolerance;
  // Whoever limits the steps asks for the metric as it then stands.
  if (!result.converged &&
      (result.iterations < options.iterations || options.iterations == FitOptions().iterations))
    throw Error(fmt::format("the fit did not converge\nGive more {}, or a larger {} or {}.",
                            key("iterations"), key("penalty"), key("tolerance")));
  result.log_likelihood_gain = search.now().log_likelihood - uniform.log_likelihood;
  result.log_normaliser = search.now().log_normaliser;
  result.lambda = softmax(search.now().logarithms);
  return result;
}

}  // namespace infogeo::text_metric
