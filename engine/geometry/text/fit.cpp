#include <fmt/format.h>

#include <bit>

#include "engine/data/formula.hpp"
#include "engine/geometry/text/commands.hpp"
#include "engine/geometry/text/corpus_pieces.hpp"
#include "engine/geometry/text/metric_search.hpp"
#include "engine/geometry/text/normaliser.hpp"
#include "engine/runtime/progress.hpp"
#include "kernels/core/error.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo::geometry {
namespace {

/// Each rank sums its documents' terms in fixed point, and one all-reduce adds them.
class MetricLoss {
 public:
  MetricLoss(const Corpus& corpus, const MetricFitSettings& settings, const Runtime& runtime)
      : runtime_(runtime),
        pieces_(corpus, Range{0, corpus.documents()}.piece(runtime.ranks().rank(), runtime.ranks().size()),
                settings.cache),
        terms_(corpus.terms()),
        penalty_(settings.penalty),
        unit_(std::ldexp(1, 62 - std::bit_width(static_cast<std::uint64_t>(corpus.documents())))) {}

  Index documents() const { return documents_; }

  /// Collective.
  MetricTrial at(const Vector& logarithms) {
    Vector lambda = softmax(logarithms.cwiseMax(logarithms.maxCoeff() - widest_span));
    take_roots_values(lambda.data(), terms_);
    const std::vector<std::int64_t> sums = sum_documents(lambda);
    documents_ = sums[terms_ + 1];
    const double factor = static_cast<double>(terms_) / 2 / (unit_ * static_cast<double>(documents_));
    const Vector observed = factor * Eigen::VectorX<std::int64_t>::Map(sums.data(), terms_).cast<double>();
    Normaliser normaliser = lebanon_normaliser(lambda);
    take_roots_values(normaliser.shares.data(), terms_);
    take_roots_values(&normaliser.logarithm, 1);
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
  void take_roots_values(double* values, Index count) const {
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

void MetricFitSettings::declare(SettingList& list) {
  list.argument("corpus", corpus, "From 'corpus import'");
  list.output(output, "Each term's weight lambda: .h5, .npy, .csv or .csv.gz").required();
  list.real("penalty", penalty, {1e-3, 1e12},
            "The precision of a normal prior on each log lambda; without one, lambda runs to a vertex");
  list.real("tolerance", tolerance, {1e-10, 1}, "Stop when no log lambda has further than about this to go");
  list.integer("iterations", iterations, {1, 1'000'000}, "The most steps");
  list.include(cache);
}

MetricFitResult fit_metric(const MetricFitSettings& settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const auto corpus = open_shared_corpus(settings.corpus, ranks);
  const Index terms = corpus->terms();
  if (terms < 2)
    throw InputError(fmt::format("{} has {} terms, and a metric needs 2 or more", corpus->name(), terms));
  ResultLayout layout{{terms}, {{"result"}}, "item", {}, provenance(settings, "metric fit", {})};
  ranks.on_root([&] { layout.ids = corpus->vocabulary(); });
  ResultStream stream(runtime, settings.output, {settings.corpus}, layout);

  MetricLoss loss(*corpus, settings, runtime);
  const MetricTrial uniform = loss.at(Vector::Zero(terms));
  if (loss.documents() == 0) throw InputError(fmt::format("{} has no document with a word", corpus->name()));
  MetricSearch search([&](const Vector& logarithms) { return loss.at(logarithms); }, uniform);
  MetricFitResult result{{corpus->documents(), 0, {terms}, Element::float64, std::nullopt}, loss.documents()};
  Progress progress(runtime, "fitting", "steps", 0);
  while (search.remaining() > settings.tolerance && result.iterations < settings.iterations && search.step())
    progress.update(++result.iterations);
  result.converged = search.remaining() <= settings.tolerance;
  // Whoever limits the steps asks for the metric as it then stands.
  if (!result.converged && (result.iterations < settings.iterations ||
                            settings.iterations == std::decay_t<decltype(settings)>().iterations))
    throw Error(fmt::format("the fit did not converge\nGive more {}, or a larger {} or {}.",
                            key("iterations"), key("penalty"), key("tolerance")));
  result.log_likelihood_gain = search.now().log_likelihood - uniform.log_likelihood;
  result.log_normaliser = search.now().log_normaliser;
  write_as(Element::float64, stream, "result", softmax(search.now().logarithms));
  stream.finish({{"converged", result.converged}, {"log_likelihood_gain", result.log_likelihood_gain}});
  return result;
}

}  // namespace infogeo::geometry
