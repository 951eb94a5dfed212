#include "engine/topics/effects.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <exception>
#include <numeric>

#include "engine/io/errors.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/topics/effects/regression.hpp"
#include "engine/topics/effects/word_topics.hpp"
#include "kernels/cpu_device.hpp"

namespace infogeo::topics {
namespace {

constexpr Index most_effect_topics = 4096;
constexpr Index most_pooled_sums = Index{1} << 28;
/// Sums of floats are formed over these fixed blocks, whichever rank and thread has them.
constexpr Index documents_per_sum = 256;
/// The tokens of the training documents are spread as the counts are, so those hardly need smoothing.
constexpr double least_prior_share = 0.01;

/// Calls `take(first, documents)` with this rank's part of each run of the corpus, in whole blocks.
void stream_blocks(const CorpusFile& corpus, const Runtime& runtime, const char* activity,
                   const std::function<void(Index first, const DocumentSet&)>& take) {
  const Ranks& ranks = runtime.ranks();
  const Index blocks = ceil_div(corpus.documents(), documents_per_sum);
  const Index per_run = ranks.size() * ceil_div(corpus.documents_holding(Index{1} << 22), documents_per_sum);
  const auto start_of = [&](Index block) { return std::min(block * documents_per_sum, corpus.documents()); };
  Progress progress(runtime, activity, "documents", corpus.documents());
  for (Index first = 0; first < blocks; first += per_run) {
    const Range mine = Range{first, std::min(first + per_run, blocks)}.piece(ranks.rank(), ranks.size());
    if (mine.size() > 0) take(start_of(mine.first), corpus.read(start_of(mine.first), start_of(mine.last)));
    progress.update(start_of(first + per_run));
  }
}

/// The documents that can be used, and their columns. Every rank has all of it.
struct EffectSample {
  Effects counts;  // without topics or columns
  std::vector<bool> is_used;
  std::vector<Covariate> covariates;
  /// A pooled row is a level of a covariate, or after all those, a covariate's documents weighted by value.
  std::vector<Index> first_row;
  Index levels = 0;

  Index pooled_rows() const { return levels + std::ssize(covariates); }
};

void warn_of_lone_groups(const Covariate& covariate, std::vector<std::string>& warnings) {
  const auto lone = std::ranges::find(covariate.levels, 1, &EffectLevel::documents);
  if (covariate.has_slope() || lone == covariate.levels.end()) return;
  warnings.push_back(
      fmt::format("groups of '{}' with one document: {}, such as '{}'. Their intervals assume the spread of "
                  "the other groups.",
                  excerpt(covariate.name), std::ranges::count(covariate.levels, 1, &EffectLevel::documents),
                  excerpt(lone->name)));
}

EffectSample choose_sample(const CorpusFile& corpus, const EffectSettings& settings, const Runtime& runtime) {
  if (settings.by.empty() || std::ssize(settings.by) > most_effect_columns)
    throw input_error("{} takes 1 to {} columns", key("by"), most_effect_columns);
  EffectSample sample;
  Effects& counts = sample.counts;
  std::vector<ColumnValues> columns;
  runtime.ranks().on_each([&] {
    for (const EffectColumn& column : settings.by)
      columns.push_back(read_column_values(corpus, column, settings, counts.warnings));
  });

  std::vector<std::uint64_t> has_words(ceil_div(corpus.documents(), 64));
  stream_blocks(corpus, runtime, "checking", [&](Index first, const DocumentSet& documents) {
    for (Index d = first; d < first + documents.size(); ++d)
      has_words[d / 64] |= std::uint64_t{documents[d - first].size() > 0 ? 1U : 0U} << (d % 64);
  });
  runtime.ranks().unite(has_words);
  for (Index d = 0; d < corpus.documents(); ++d) {
    const bool is_empty = ((has_words[d / 64] >> (d % 64)) & 1U) == 0;
    const bool is_missing = !is_empty && std::ranges::any_of(columns, [&](const ColumnValues& column) {
      return column.of_document[d] == ColumnValues::missing;
    });
    counts.empty_documents += is_empty ? 1 : 0;
    counts.missing_documents += is_missing ? 1 : 0;
    sample.is_used.push_back(!is_empty && !is_missing);
  }
  counts.documents = corpus.documents() - counts.empty_documents - counts.missing_documents;
  if (counts.documents == 0) {
    throw input_error("no document of {} can be used: {} are empty, and {} lack a value", corpus.name(),
                      counts.empty_documents, counts.missing_documents);
  }
  for (const ColumnValues& column : columns) {
    const Covariate& covariate = sample.covariates.emplace_back(make_covariate(column, sample.is_used));
    warn_of_lone_groups(covariate, counts.warnings);
    sample.first_row.push_back(sample.levels);
    sample.levels += std::ssize(covariate.levels);
  }
  if (sample.pooled_rows() * corpus.terms() > most_pooled_sums) {
    throw input_error("{} groups and bins are too many for the {} terms of {}; the limit is {}",
                      sample.levels, corpus.terms(), corpus.name(),
                      most_pooled_sums / corpus.terms() - std::ssize(columns));
  }
  return sample;
}

/// Every estimate is a function of these sums, so the seeds of a consensus need no pass of their own.
PooledWords pool_words(const CorpusFile& corpus, const EffectSample& sample, const Runtime& runtime) {
  const Index terms = corpus.terms();
  const int bits = 61 - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(corpus.documents())));
  PooledWords pooled{sample.pooled_rows(), terms, std::ldexp(1.0, -bits),
                     std::vector<std::int64_t>(sample.pooled_rows() * terms)};
  const auto add = [&](Index row, const Document& document, double weight) {
    for (Index i = 0; i < document.size(); ++i)
      pooled.sums[row * terms + document.words[i]] += std::llrint(weight * document.counts[i]);
  };
  stream_blocks(corpus, runtime, "pooling", [&](Index first, const DocumentSet& documents) {
    for (Index d = first; d < first + documents.size(); ++d) {
      if (!sample.is_used[d]) continue;
      const Document document = documents[d - first];
      const double weight =
          1 / (pooled.unit * std::accumulate(document.counts.begin(), document.counts.end(), 0.0));
      for (Index c = 0; c < std::ssize(sample.covariates); ++c) {
        const Covariate& covariate = sample.covariates[c];
        add(sample.first_row[c] + covariate.level[d], document, weight);
        if (covariate.has_slope()) add(sample.levels + c, document, weight * covariate.value[d]);
      }
    }
  });
  runtime.ranks().sum(pooled.sums);
  return pooled;
}

/// What one set of topics gives, with a column for each topic.
struct EffectEstimates {
  RowMatrix coefficients;
  RowMatrix means;  // of all covariates' levels
};

/// Solves the regression from sums over documents.
class EffectSolver {
 public:
  EffectSolver(const EffectSample& sample, const Design& design, const PooledWords& pooled)
      : sample_(sample), design_(design), pooled_(pooled), sizes_(sample.levels), values_(sample.levels) {
    values_.setZero();
    for (Index c = 0; c < std::ssize(sample.covariates); ++c) {
      const Covariate& covariate = sample.covariates[c];
      for (Index row = sample.first_row[c]; const EffectLevel& level : covariate.levels)
        sizes_[row++] = static_cast<double>(level.documents);
      for (Index d = 0; d < std::ssize(covariate.value); ++d)
        values_[sample.first_row[c] + covariate.level[d]] += covariate.value[d];
    }
  }

  /// Least squares on the documents' unbiased proportions.
  EffectEstimates unbiased(const WordTopics& topics) const {
    const RowMatrix sums = topics.unbiased_sums(pooled_);
    RowMatrix moments(design_.size(), sums.cols());
    moments.row(0) = sums.topRows(std::ssize(sample_.covariates[0].levels)).colwise().sum();
    for (Index c = 0, first = 1; const Covariate& covariate : sample_.covariates) {
      const Index row = covariate.has_slope() ? sample_.levels + c : sample_.first_row[c] + 1;
      moments.middleRows(first, covariate.terms()) = sums.middleRows(row, covariate.terms());
      first += covariate.terms();
      ++c;
    }
    return {times(design_.inverse(), moments),
            sums.topRows(sample_.levels).array().colwise() / sizes_.array()};
  }

  /// Real text is no exact mixture of the topics, and a linear estimate can then go below 0. So each level's
  /// documents are moved together, until their mean is the mixture under which their words are most likely.
  EffectEstimates refined(const WordTopics& topics, const EffectEstimates& unbiased,
                          const Ranks& ranks) const {
    RowMatrix means = topics.most_likely(pooled_, unbiased.means, ranks);
    RowMatrix moments = RowMatrix::Zero(design_.size(), means.cols());
    for (Index c = 0, first = 1; const Covariate& covariate : sample_.covariates) {
      const Index row = sample_.first_row[c++];
      const Index levels = std::ssize(covariate.levels);
      const Vector sizes = sizes_.segment(row, levels);
      Matrix moves = means.middleRows(row, levels) - unbiased.means.middleRows(row, levels);
      // Centred, they leave the intercept's equation alone, which all covariates share.
      const Matrix centre = times(sizes.transpose() / sizes.sum(), moves);
      moves.rowwise() -= centre.row(0);
      if (covariate.has_slope()) {
        moments.row(first) = times(values_.segment(row, levels).transpose(), moves);
      } else {
        moments.middleRows(first, levels - 1) = (sizes.asDiagonal() * moves).bottomRows(levels - 1);
      }
      first += covariate.terms();
    }
    return {unbiased.coefficients + times(design_.inverse(), moments), std::move(means)};
  }

 private:
  const EffectSample& sample_;
  const Design& design_;
  const PooledWords& pooled_;
  Vector sizes_;   // each level's documents
  Vector values_;  // the sum of their values
};

void gather_residuals(const CorpusFile& corpus, const EffectSample& sample,
                      const std::vector<float>& word_weights, std::vector<Regression>& regressions,
                      const Runtime& runtime) {
  const Index topics = std::ssize(word_weights) / corpus.terms();
  stream_blocks(corpus, runtime, "measuring", [&](Index first, const DocumentSet& documents) {
    std::exception_ptr failure;
#pragma omp parallel for schedule(dynamic) num_threads(runtime.threads())
    for (Index start = 0; start < documents.size(); start += documents_per_sum) {
      try {
        RowMatrix theta(std::min(documents_per_sum, documents.size() - start), topics);
        for (Index i = 0; i < theta.rows(); ++i) {
          if (sample.is_used[first + start + i])
            unbiased_proportions(documents[start + i], word_weights, std::span(&theta(i, 0), topics));
        }
        for (Regression& regression : regressions) regression.add(first + start, theta, sample.is_used);
      } catch (...) {
#pragma omp critical(infogeo_effects_failure)
        failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
  });
  for (Regression& regression : regressions) regression.finish(runtime.ranks());
}

/// The estimates, and what the uncertainty of the topics themselves does to them.
struct TopicSpread {
  EffectEstimates best;
  EffectEstimates by_prior;  // the change if the topics are smoothed by all of eta
  std::vector<EffectEstimates> by_seed;

  /// `part` is the coefficients or the means. `row` is there what `coefficient` is in `regression`.
  Interval interval(RowMatrix EffectEstimates::* part, Index row, Index topic, const Regression& regression,
                    Index coefficient) const {
    const double estimate = (best.*part)(row, topic);
    std::vector<Variance> more{{std::pow((by_prior.*part)(row, topic), 2), INFINITY}};
    if (const auto seeds = static_cast<double>(by_seed.size()); seeds > 1) {
      double squares = 0;
      for (const EffectEstimates& seed : by_seed) squares += std::pow((seed.*part)(row, topic) - estimate, 2);
      more.push_back({(1 + 1 / seeds) * squares / (seeds - 1), seeds - 1});  // Rubin (1987)
    }
    return regression.interval(coefficient, topic, estimate, more);
  }
};

Interval clamp_interval(const Interval& interval, double least, double most) {
  return {std::clamp(interval.estimate, least, most), std::clamp(interval.lower, least, most),
          std::clamp(interval.upper, least, most)};
}

EffectTerm name_term(const Covariate& covariate, Index term) {
  const std::string& name = covariate.name;
  if (covariate.kind == ColumnKind::date) return {name, "per year"};
  if (covariate.kind == ColumnKind::number) return {name, "per unit of " + name};
  return {fmt::format("{}={}", name, covariate.levels[term + 1].name),
          fmt::format("against {}={}", name, covariate.levels[0].name)};
}

/// `regressions` are that of the effects, and then each covariate's levels.
std::vector<ColumnEffects> list_effects(const EffectSample& sample, const TopicSpread& spread,
                                        const std::vector<Regression>& regressions) {
  const Index topics = spread.best.means.cols();
  std::vector<ColumnEffects> columns;
  for (Index c = 0, coefficient = 1; const Covariate& covariate : sample.covariates) {
    ColumnEffects column{covariate.name, covariate.kind, {}, covariate.levels};
    for (Index term = 0; term < covariate.terms(); ++term, ++coefficient) {
      std::vector<Interval>& effects = column.terms.emplace_back(name_term(covariate, term)).effects;
      for (Index k = 0; k < topics; ++k) {
        const Interval found =
            spread.interval(&EffectEstimates::coefficients, coefficient, k, regressions[0], coefficient);
        const double scale = covariate.scale;
        effects.push_back(covariate.has_slope()
                              ? Interval{found.estimate / scale, found.lower / scale, found.upper / scale}
                              : clamp_interval(found, -1, 1));
      }
    }
    for (Index level = 0; level < std::ssize(column.levels); ++level) {
      for (Index k = 0; k < topics; ++k) {
        const Interval found = spread.interval(&EffectEstimates::means, sample.first_row[c] + level, k,
                                               regressions[c + 1], level);
        column.levels[level].prevalence.push_back(clamp_interval(found, 0, 1));
      }
    }
    columns.push_back(std::move(column));
    ++c;
  }
  return columns;
}

std::vector<Index> topics_for_effects(const ModelFile& model) {
  std::vector<Index> topics;
  const std::vector<bool> in_use = model.in_use();
  for (Index k = 0; k < model.topics(); ++k) {
    if (in_use[k]) topics.push_back(k);
  }
  if (topics.empty() || std::ssize(topics) > most_effect_topics) {
    throw input_error("{} has {} topics in use, and effects need 1 to {}", model.file().name(), topics.size(),
                      most_effect_topics);
  }
  return topics;
}

}  // namespace

void check_effect_columns(const CorpusFile& corpus, const EffectSettings& settings, Runtime& runtime) {
  const EffectSample sample = choose_sample(corpus, settings, runtime);
  Design::of_effects(sample.covariates, sample.is_used);
}

Effects estimate_effects(const ModelFile& model, const CorpusFile& corpus, const EffectSettings& settings,
                         Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const std::vector<Index> topics = topics_for_effects(model);
  const EffectSample sample = choose_sample(corpus, settings, runtime);
  std::vector designs{Design::of_effects(sample.covariates, sample.is_used)};
  for (const Covariate& covariate : sample.covariates)
    designs.push_back(Design::of_levels(covariate, sample.is_used));

  runtime.note_host_work();
  const std::unique_ptr<Device> host = cpu::open_device(runtime.threads(), runtime.simd_level());
  const PooledWords pooled = pool_words(corpus, sample, runtime);
  const EffectSolver solver(sample, designs[0], pooled);
  TopicSpread spread;
  for (Index seed = 0; seed < model.members(); ++seed) {
    const WordTopics of_seed(model.member(seed), topics, least_prior_share, *host);
    spread.by_seed.push_back(solver.refined(of_seed, solver.unbiased(of_seed), ranks));
  }
  const EffectEstimates smoothed = solver.unbiased(WordTopics(model, topics, 1, *host));
  WordTopics word_topics(model, topics, least_prior_share, *host);
  const EffectEstimates unbiased = solver.unbiased(word_topics);
  spread.best = solver.refined(word_topics, unbiased, ranks);
  spread.by_prior = {smoothed.coefficients - unbiased.coefficients, smoothed.means - unbiased.means};

  std::vector<Regression> regressions{{designs[0], unbiased.coefficients}};
  for (std::size_t c = 0; c < sample.covariates.size(); ++c)
    regressions.emplace_back(designs[c + 1],
                             unbiased.means.middleRows(sample.first_row[c], designs[c + 1].size()));
  gather_residuals(corpus, sample, std::move(word_topics).word_weights(), regressions, runtime);

  Effects effects = sample.counts;
  effects.topics = topics;
  effects.columns = list_effects(sample, spread, regressions);
  effects.seeds = model.members();
  return effects;
}

}  // namespace infogeo::topics
