#include "kernels/sampler.hpp"

#include <array>
#include <cstring>
#include <iostream>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include "kernels/core/buffer.hpp"
#include "kernels/core/range.hpp"
#include "kernels/count_cells.hpp"
#include "tests/kernels/backend.hpp"

namespace infogeo::test {
namespace {

struct SamplerProblem {
  Index terms;
  Index topics;
  std::vector<float> alpha;
  std::vector<float> eta;
  std::vector<float> inherited;  // [V, row length], or empty
  Tokens tokens;

  void add_document(std::vector<std::int32_t> words, const std::vector<std::uint16_t>& their_topics) {
    std::ranges::sort(words);
    tokens.words.insert(tokens.words.end(), words.begin(), words.end());
    tokens.topics.insert(tokens.topics.end(), their_topics.begin(), their_topics.end());
    tokens.offsets.push_back(std::ssize(tokens.words));
  }
  double prior(Index word, Index k) const {
    return eta[word] + (inherited.empty() ? 0 : inherited[word * float_row_length(topics) + k]);
  }
  double prior_total(Index k) const {
    double sum = 0;
    for (Index word = 0; word < terms; ++word) sum += prior(word, k);
    return sum;
  }
  /// In the layout of WordCounts.
  std::vector<std::int64_t> counts(const Tokens& of) const {
    const WordCounts layout{nullptr, terms, topics};
    std::vector<std::int32_t> by_word(terms * layout.row_length());
    std::vector<std::int64_t> all(layout.size());
    for (std::size_t i = 0; i < of.words.size(); ++i) {
      ++by_word[of.words[i] * layout.row_length() + of.topics[i]];
      ++all[layout.size() - topics + of.topics[i]];
    }
    std::memcpy(all.data(), by_word.data(), by_word.size() * sizeof(std::int32_t));
    return all;
  }
};

/// Documents of every length up to `longest`, with repeated words. The last topic is not in use.
SamplerProblem random_sampler_problem(Index topics, Index documents, Index longest, bool inherits = false) {
  std::mt19937 random(topics);
  const auto uniform = [&] { return static_cast<float>(random() % 1000 + 1) / 1000; };
  SamplerProblem problem{
      .terms = 40, .topics = topics, .alpha = std::vector<float>(float_row_length(topics))};
  const Index used = std::max<Index>(topics - 1, 1);
  for (Index k = 0; k < used; ++k) problem.alpha[k] = 8 * uniform() / static_cast<float>(topics);
  for (Index word = 0; word < problem.terms; ++word) problem.eta.push_back(0.1F * uniform());
  for (Index cell = 0; inherits && cell < problem.terms * float_row_length(topics); ++cell)
    problem.inherited.push_back(cell % float_row_length(topics) < topics ? uniform() : 0);
  for (Index d = 0; d < documents; ++d) {
    std::vector<std::int32_t> words(random() % (longest + 1));
    std::vector<std::uint16_t> their_topics;
    for (std::int32_t& word : words) {
      word = static_cast<std::int32_t>(39 * uniform() * uniform());
      const bool repeats = !their_topics.empty() && random() % 3 == 0;
      their_topics.push_back(repeats ? their_topics.back() : static_cast<std::uint16_t>(random() % used));
    }
    problem.add_document(words, their_topics);
  }
  return problem;
}

class SamplerOnDevice {
 public:
  /// It draws `mine`, under the counts of all the problem's tokens.
  SamplerOnDevice(Device& device, const SamplerProblem& problem, Tokens mine)
      : tokens(std::move(mine)),
        own(device, problem.counts(tokens)),
        sums(device, std::vector<std::int64_t>(problem.topics + 1)),
        sampler(device.topics().open_sampler(tokens, problem.terms, problem.topics)),
        frozen_(device, problem.counts(problem.tokens)),
        alpha_(device, problem.alpha),
        eta_(device, problem.eta),
        inherited_(device, problem.inherited),
        inherited_totals_(device, inherited_totals(problem)) {
    sampler->set_topics(tokens);
    const double mean_eta =
        std::reduce(problem.eta.begin(), problem.eta.end(), 0.0) / static_cast<double>(problem.terms);
    const Topics prior{.mass = {nullptr, {problem.terms, float_row_length(problem.topics)}},
                       .eta = mean_eta,
                       .word_eta = eta_.view().data,
                       .inherited = inherited_.view().data,
                       .inherited_totals = inherited_totals_.view().data,
                       .terms = problem.terms};
    sweep = {.frozen = {frozen_.view().data, problem.terms, problem.topics},
             .prior = prior,
             .alpha = alpha_.view().data,
             .own = {own.view().data, problem.terms, problem.topics},
             .log_normalisers = sums.view().data + problem.topics,
             .uses = sums.view().data};
  }

  void draw_all(std::uint64_t number) {
    sweep.key = std::mt19937_64(number)();
    for (int part = 0; part < sweep_parts; ++part) sampler->resample(part, sweep);
    sampler->get_topics(tokens);
  }

  Tokens tokens;
  Buffer<std::int64_t> own;
  Buffer<std::int64_t> sums;
  std::unique_ptr<TopicSampler> sampler;
  Sweep sweep{};

 private:
  static std::vector<double> inherited_totals(const SamplerProblem& problem) {
    std::vector<double> totals(problem.topics);
    for (std::size_t cell = 0; cell < problem.inherited.size(); ++cell)
      totals[cell % float_row_length(problem.topics) % problem.topics] += problem.inherited[cell];
    return totals;
  }

  Buffer<std::int64_t> frozen_;
  Buffer<float> alpha_;
  Buffer<float> eta_;
  Buffer<float> inherited_;
  Buffer<double> inherited_totals_;
};

/// How often something was drawn, beside how often it should have been.
struct Tally {
  double surplus = 0;
  double variance = 1;

  void add(bool happened, double chance) {
    surplus += (happened ? 1 : 0) - chance;
    variance += chance * (1 - chance);
  }
};

double uses_by_definition(double prior, Index count) {
  double uses = 0;
  for (Index earlier = 0; earlier < count; ++earlier) uses += prior / (prior + static_cast<double>(earlier));
  return uses;
}

class SamplerTest : public Backend {
 protected:
  /// Follows one sweep token by token, with each one's distribution from the definition.
  void expect_draws_by_definition(const SamplerProblem& problem) {
    const Index topics = problem.topics;
    SCOPED_TRACE(testing::Message() << "K = " << topics);
    SamplerOnDevice on_device(device(), problem, problem.tokens);
    on_device.draw_all(1);
    const Tokens& before = problem.tokens;
    std::vector<double> of_word(problem.terms * topics);
    std::vector<double> totals;
    for (Index k = 0; k < topics; ++k) totals.push_back(problem.prior_total(k));
    for (std::size_t i = 0; i < before.words.size(); ++i) {
      ++of_word[before.words[i] * topics + before.topics[i]];
      ++totals[before.topics[i]];
    }

    std::map<std::string, Tally> tallies;
    std::vector<double> uses(topics);
    double logs = 0;
    for (Index d = 0; d < before.documents(); ++d) {
      std::vector<Index> in_document(topics);
      for (Index i = before.offsets[d]; i < before.offsets[d + 1]; ++i) ++in_document[before.topics[i]];
      for (Index i = before.offsets[d]; i < before.offsets[d + 1]; ++i) {
        const Index old = before.topics[i];
        const Index drawn = on_device.tokens.topics[i];
        --in_document[old];
        std::vector<double> chances;
        for (Index k = 0; k < topics; ++k) {
          const double own = k == old ? 1 : 0;
          chances.push_back(
              (static_cast<double>(in_document[k]) + problem.alpha[k]) *
              (of_word[before.words[i] * topics + k] - own + problem.prior(before.words[i], k)) /
              (totals[k] - own));
        }
        const double sum = std::reduce(chances.begin(), chances.end());
        logs += std::log2(sum);
        ASSERT_GT(chances.at(drawn), 0);
        const auto tally = [&](const std::string& event, const auto& holds) {
          double chance = 0;
          for (Index k = 0; k < topics; ++k) chance += holds(k) ? chances[k] / sum : 0;
          tallies[event].add(holds(drawn), chance);
        };
        tally("stays", [&](Index k) { return k == old; });
        tally("new to the document", [&](Index k) { return in_document[k] == 0; });
        tally("new and later", [&](Index k) { return in_document[k] == 0 && k > old; });
        tally("likely", [&](Index k) { return chances[k] > sum / 8; });
        tally("unlikely", [&](Index k) { return chances[k] < sum / static_cast<double>(4 * topics); });
        for (Index part = 0; part < 4; ++part) {
          tally("in quarter " + std::to_string(part), [&](Index k) { return 4 * k / topics == part; });
          tally("of remainder " + std::to_string(part), [&](Index k) { return k % 4 == part; });
        }
        ++in_document[drawn];
      }
      for (Index k = 0; k < topics; ++k) uses[k] += uses_by_definition(problem.alpha[k], in_document[k]);
    }

    for (const auto& [event, tally] : tallies)
      EXPECT_LT(std::abs(tally.surplus), 4 * std::sqrt(tally.variance)) << event;
    EXPECT_EQ(on_device.own.to_host(), problem.counts(on_device.tokens));
    const std::vector<std::int64_t> sums = on_device.sums.to_host();
    EXPECT_NEAR(static_cast<double>(sums[topics]) * rough_log2_unit, logs,
                0.1 + 0.002 * static_cast<double>(before.words.size()));
    for (Index k = 0; k < topics; ++k)
      EXPECT_NEAR(static_cast<double>(sums[k]) / use_scale, uses[k], 1e-4 * uses[k]);
  }

  /// The total variation between the chain's visits and the posterior, over all ways to deal the tokens to
  /// two topics, and their largest difference in the chance that two tokens share one.
  std::pair<double, double> distance_from_posterior(const std::vector<std::vector<std::int32_t>>& documents) {
    SamplerProblem problem{
        .terms = 3, .topics = 2, .alpha = std::vector<float>(16), .eta = {0.3F, 0.5F, 0.2F}};
    problem.alpha[0] = 0.7F;
    problem.alpha[1] = 0.4F;
    for (const auto& words : documents) problem.add_document(words, std::vector<std::uint16_t>(words.size()));
    const Tokens& tokens = problem.tokens;
    const std::size_t count = tokens.words.size();

    std::vector<double> gaps;  // the posterior, by Polya's urns, less the visits
    for (unsigned state = 0; state < 1U << count; ++state) {
      std::map<std::pair<Index, Index>, double> of_word;
      std::array<double, 2> totals{problem.prior_total(0), problem.prior_total(1)};
      double chance = 1;
      for (Index d = 0; d < tokens.documents(); ++d) {
        std::array<double, 2> urn{problem.alpha[0], problem.alpha[1]};
        for (Index i = tokens.offsets[d]; i < tokens.offsets[d + 1]; ++i) {
          const unsigned k = (state >> i) & 1U;
          chance *= urn[k]++ * (of_word[{tokens.words[i], k}]++ + problem.eta[tokens.words[i]]) / totals[k]++;
        }
      }
      gaps.push_back(chance);
    }
    for (const double sum = std::reduce(gaps.begin(), gaps.end()); double& gap : gaps) gap /= sum;

    constexpr int sweeps = 100'000;
    SamplerOnDevice chain(device(), problem, tokens);
    chain.sweep.frozen = chain.sweep.own;
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      chain.draw_all(sweep);
      unsigned state = 0;
      for (std::size_t i = 0; i < count; ++i) state |= unsigned{chain.tokens.topics[i]} << i;
      gaps[state] -= 1.0 / sweeps;
    }
    double variation = 0;
    for (const double gap : gaps) variation += std::abs(gap) / 2;
    double worst_pair = 0;
    for (unsigned pair = 0; pair < count * count; ++pair) {
      double gap = 0;
      for (unsigned state = 0; state < gaps.size(); ++state)
        gap += ((state >> (pair / count)) ^ (state >> (pair % count))) % 2 == 0 ? gaps[state] : 0;
      worst_pair = std::max(worst_pair, std::abs(gap));
    }
    std::cout << count << " tokens: total variation " << variation << ", worst pair " << worst_pair << '\n';
    return {variation, worst_pair};
  }
};

TEST_P(SamplerTest, EachTokenIsDrawnFromItsConditional) {
  const Index effort = device().is_host() ? 8 : 1;
  expect_draws_by_definition(random_sampler_problem(1, 9, 5));
  expect_draws_by_definition(random_sampler_problem(5, 150 * effort, 12));
  expect_draws_by_definition(random_sampler_problem(33, 30 * effort, 70, true));
  expect_draws_by_definition(random_sampler_problem(256, 10 * effort, 250));
  expect_draws_by_definition(random_sampler_problem(1100, 8 * effort, 250));
}

TEST_P(SamplerTest, TheChainVisitsTheExactPosteriorButForTheFrozenCounts) {
  if (!device().is_host()) GTEST_SKIP() << "400,000 launches; its conditionals are tested above";
  // With one token in a part, nothing is stale.
  EXPECT_LT(distance_from_posterior({{0}, {0}, {1}, {2}}).first, 0.012);
  EXPECT_LT(distance_from_posterior({{0, 1}, {0, 2}, {1, 2}, {0, 0}}).second, 0.05);
}

TEST_P(SamplerTest, DrawsDependOnNeitherTheSplitNorTheThreadsNorEarlierSweeps) {
  const SamplerProblem problem = random_sampler_problem(70, 23, 90);
  SamplerOnDevice whole(device(), problem, problem.tokens);
  whole.draw_all(1);
  SamplerProblem later = problem;
  later.tokens = whole.tokens;
  whole.sweep.frozen = whole.sweep.own;
  whole.sweep.key = 5;
  whole.sampler->resample(1, whole.sweep);
  whole.sampler->get_topics(whole.tokens);

  const std::unique_ptr<Device> threaded = open(3);
  std::vector<std::uint16_t> joined;
  for (const auto& [first, last] : {std::pair<Index, Index>(0, 6), {6, 6}, {6, 23}}) {
    const Tokens& all = later.tokens;
    Tokens share{.first_document = first,
                 .first_token = all.offsets[first],
                 .words = {all.words.begin() + all.offsets[first], all.words.begin() + all.offsets[last]},
                 .topics = {all.topics.begin() + all.offsets[first], all.topics.begin() + all.offsets[last]}};
    for (Index d = first; d < last; ++d) share.offsets.push_back(share.offsets.back() + all.length(d));
    SamplerOnDevice part(*threaded, later, share);
    part.sweep.key = 5;
    part.sampler->resample(1, part.sweep);
    part.sampler->get_topics(part.tokens);
    joined.insert(joined.end(), part.tokens.topics.begin(), part.tokens.topics.end());
  }
  EXPECT_NE(joined, later.tokens.topics);
  EXPECT_EQ(joined, whole.tokens.topics);
}

TEST_P(SamplerTest, BlocksOfWordsChangeNoDraw) {
  // Some documents have more topics than a GPU keeps in registers.
  const SamplerProblem problem = random_sampler_problem(200, 12, 300, true);
  SamplerOnDevice whole(device(), problem, problem.tokens);
  whole.draw_all(1);

  SamplerOnDevice cut(device(), problem, problem.tokens);
  const Index length = float_row_length(problem.topics);
  const std::vector<std::int64_t> frozen = problem.counts(problem.tokens);
  for (int part = 0; part < sweep_parts; ++part) {
    for (const auto& [first, last] : {std::pair<Index, Index>(0, 1), {1, 9}, {9, 39}, {39, 40}}) {
      std::vector<std::int64_t> rows(&frozen[first * length / 2], &frozen[last * length / 2]);
      rows.insert(rows.end(), frozen.end() - problem.topics, frozen.end());
      const Buffer<std::int64_t> block(device(), rows);
      Sweep sweep = cut.sweep;
      sweep.key = whole.sweep.key;
      sweep.first_word = first;
      sweep.frozen = sweep.own = {block.view().data, last - first, problem.topics};
      sweep.prior.word_eta += first;
      sweep.prior.inherited += first * length;
      cut.sampler->resample(part, sweep);
      device().synchronize();
    }
  }
  cut.sampler->get_topics(cut.tokens);
  EXPECT_NE(cut.tokens.topics, problem.tokens.topics);
  EXPECT_EQ(cut.tokens.topics, whole.tokens.topics);
  EXPECT_EQ(cut.sums.to_host(), whole.sums.to_host());
}

TEST_P(SamplerTest, TokensAreCountedInBlocksButForThoseHeldOut) {
  SamplerProblem problem = random_sampler_problem(37, 40, 90);
  problem.tokens.held_out_share = 0.3F;
  const Tokens& tokens = problem.tokens;
  const SamplerOnDevice on_device(device(), problem, tokens);
  for (const Range words : {Range{0, 3}, Range{3, 40}, Range{0, 40}}) {
    Tokens counted;
    for (Index d = 0; d < tokens.documents(); ++d) {
      for (Index i = tokens.offsets[d]; i < tokens.offsets[d + 1]; ++i) {
        if (tokens.is_held_out(d) || !words.contains(tokens.words[i])) continue;
        counted.words.push_back(static_cast<std::int32_t>(tokens.words[i] - words.first));
        counted.topics.push_back(tokens.topics[i]);
      }
    }
    const std::vector<std::int64_t> expected =
        SamplerProblem{.terms = words.size(), .topics = problem.topics}.counts(counted);
    const Buffer<std::int64_t> found(device(), std::vector<std::int64_t>(expected.size()));
    on_device.sampler->count({found.view().data, words.size(), problem.topics}, words.first);
    EXPECT_EQ(found.to_host(), expected);
  }
}

TEST_P(SamplerTest, WordsKeepTheirNumbersOnBothSidesOfSixteenBits) {
  for (const std::int32_t last : {65535, 65536}) {
    SamplerProblem problem{.terms = last + 1, .topics = 2};
    problem.add_document({1}, {0});
    problem.add_document({0, 32768, last, last}, {0, 1, 1, 0});
    const std::unique_ptr<TopicSampler> sampler =
        device().topics().open_sampler(problem.tokens, problem.terms, 2);
    sampler->set_topics(problem.tokens);
    sampler->move_tokens(problem.tokens,
                         {Buffer<TopicFate>(device(), std::vector<TopicFate>{{0, 0}, {1}}).view(),
                          Buffer<SplitRule>(device(), std::vector<SplitRule>{{0, 1, -1, 1}}).view(),
                          Buffer<WordOdds>(device(), std::vector<WordOdds>{{last, 2}}).view()});
    problem.tokens.topics = {0, 1, 1, 1, 1};
    const std::vector<std::int64_t> expected = problem.counts(problem.tokens);
    const Buffer<std::int64_t> found(device(), std::vector<std::int64_t>(expected.size()));
    sampler->count({found.view().data, problem.terms, 2}, 0);
    EXPECT_TRUE(found.to_host() == expected) << last;
  }
}

TEST_P(SamplerTest, TheMostTopicsAreCountedAndDrawn) {
  SamplerProblem problem = random_sampler_problem(max_topics, 8, 40);
  problem.terms = 3;
  problem.eta.resize(3);
  for (std::int32_t& word : problem.tokens.words) word = std::min(word / 6, 2);
  problem.alpha[max_topics - 1] = 8;
  problem.add_document({0, 0, 1, 2}, {8191, 8192, 65535, 0});
  SamplerOnDevice on_device(device(), problem, problem.tokens);
  const Buffer<std::int64_t> found(device(), std::vector<std::int64_t>(on_device.own.view().size()));
  on_device.sampler->count({found.view().data, problem.terms, max_topics}, 0);
  EXPECT_TRUE(found.to_host() == problem.counts(problem.tokens));
  on_device.draw_all(1);
  EXPECT_GT(std::ranges::count(on_device.tokens.topics, 65535), 10);
  EXPECT_TRUE(on_device.own.to_host() == problem.counts(on_device.tokens));
}

TEST_P(SamplerTest, TokensAreStartedSampledAndMovedWhereTheyLie) {
  SamplerProblem problem = random_sampler_problem(7, 60, 150);
  problem.tokens.held_out_share = 0.3F;
  problem.tokens.first_token = 1000;
  SamplerOnDevice on_device(device(), problem, problem.tokens);
  Tokens expected = problem.tokens;
  on_device.sampler->draw_start(on_device.tokens, 9, 5);
  for (std::uint32_t i = 0; i < expected.topics.size(); ++i)
    expected.topics[i] = static_cast<std::uint16_t>(5.0 * token_uniform(9, 1000 + i, expected.words[i]));
  const std::vector<Index> documents{0, 7, 8, 59};
  std::vector<std::uint16_t> sample;
  for (const Index d : documents)
    sample.insert(sample.end(), expected.topics.begin() + expected.offsets[d],
                  expected.topics.begin() + expected.offsets[d + 1]);
  EXPECT_EQ(on_device.sampler->topics_of(on_device.tokens, documents), sample);

  // Topic 0 joins 4. Topic 1 is split by the even words, and 3 by the odd ones.
  const auto odds_of = [](std::int32_t word) { return word % 3 == 0 ? 20 : -9; };
  std::vector<WordOdds> words;
  for (int i = 0; i < 40; ++i) words.push_back({2 * i % 40 + i / 20, odds_of(2 * i % 40 + i / 20)});
  on_device.sampler->move_tokens(
      on_device.tokens,
      {Buffer<TopicFate>(device(), std::vector<TopicFate>{{4}, {1, 0}, {2}, {3, 1}, {4}}).view(),
       Buffer<SplitRule>(device(), std::vector<SplitRule>{{0, 20, -5, 0}, {20, 40, 0, 5}}).view(),
       Buffer<WordOdds>(device(), words).view()});
  for (Index d = 0; d < expected.documents(); ++d) {
    std::map<int, std::set<std::int32_t>> words_of_topic;
    for (Index i = expected.offsets[d]; i < expected.offsets[d + 1]; ++i)
      words_of_topic[expected.topics[i]].insert(expected.words[i]);
    std::array<int, 2> sums{-5, 0};
    for (const int parity : {0, 1}) {
      for (const std::int32_t word : words_of_topic[1 + 2 * parity])
        sums[parity] += word % 2 == parity ? odds_of(word) : 0;
    }
    const std::array<int, 5> fates{4, sums[0] > 0 ? 0 : 1, 2, sums[1] > 0 ? 5 : 3, 4};
    for (Index i = expected.offsets[d]; i < expected.offsets[d + 1]; ++i)
      expected.topics[i] = static_cast<std::uint16_t>(fates[expected.topics[i]]);
  }
  on_device.sampler->get_topics(on_device.tokens);
  EXPECT_EQ(on_device.tokens.topics, expected.topics);
  EXPECT_EQ(std::set(expected.topics.begin(), expected.topics.end()).size(), 6U);
}

TEST_P(SamplerTest, TheCellsOfStridedRowsAreListedAndAddedBack) {
  constexpr Index rows = 37;
  constexpr Index length = 144;
  std::mt19937 random(0);
  std::vector<std::int32_t> table(2 * rows * length);
  std::vector<std::int32_t> odd_rows(rows * length);
  for (Index cell = 0; cell < std::ssize(table); ++cell) {
    if (random() % (1 + cell / length * 3) == 0 || cell / length == 1)
      table[cell] = static_cast<std::int32_t>(random() | 1U);
    if (cell / length % 2 == 1) odd_rows[cell / length / 2 * length + cell % length] = table[cell];
  }
  const std::unique_ptr<CountKernels> kernels = device().topics().open_counts();
  const Buffer<std::int32_t> source(device(), table);
  const Buffer<CountCell> cells(device(), rows * length);
  const Buffer<std::int64_t> listed(device(), std::vector<std::int64_t>{7});
  kernels->list({source.view().data + length, rows, length, 2 * length}, cells.view().data,
                listed.view().data);
  const Index size = listed.to_host()[0];
  ASSERT_EQ(size, rows * length - std::ranges::count(odd_rows, 0));

  const Buffer<std::int32_t> sum(device(), std::vector<std::int32_t>(rows * length));
  for (const int sign : {1, 1, -1})
    kernels->add(cells.view().slice(0, size), sign, {sum.view().data, rows, length});
  EXPECT_EQ(sum.to_host(), odd_rows);
  kernels->clear(listed.view());
  EXPECT_EQ(listed.to_host()[0], 0);
}

TEST_P(SamplerTest, CountsAreAveragedAndTheirUsesSummed) {
  const SamplerProblem problem = random_sampler_problem(37, 40, 90);
  SamplerOnDevice on_device(device(), problem, problem.tokens);
  const Index length = float_row_length(problem.topics);
  std::vector<float> rates(length);
  for (Index k = 0; k < problem.topics; ++k) rates[k] = 1 / static_cast<float>(k + 1);
  const Buffer<float> device_rates(device(), rates);
  const Buffer<float> mass(device(), std::vector<float>(problem.terms * length, 3));
  const Buffer<float> uses(device(), problem.terms);
  on_device.sampler->average(on_device.sweep.own, device_rates.view().data, mass.matrix(length));
  on_device.sampler->word_uses(on_device.sweep.own, on_device.sweep.prior, uses.view().data);

  std::vector<Index> counts(problem.terms * length);
  for (std::size_t i = 0; i < problem.tokens.words.size(); ++i)
    ++counts[problem.tokens.words[i] * length + problem.tokens.topics[i]];
  const std::vector<float> averaged = mass.to_host();
  const std::vector<float> summed = uses.to_host();
  for (Index word = 0; word < problem.terms; ++word) {
    double expected = 0;
    for (Index k = 0; k < length; ++k) {
      const Index count = counts[word * length + k];
      EXPECT_NEAR(averaged[word * length + k], 3 + rates[k] * static_cast<double>(count - 3), 1e-5);
      expected += uses_by_definition(problem.eta[word], count);
    }
    EXPECT_NEAR(summed[word], expected, 1e-5 * expected);
  }
}

INSTANTIATE_TEST_SUITE_P(On, SamplerTest, testing::ValuesIn(Backend::all()), Backend::name);

}  // namespace
}  // namespace infogeo::test
