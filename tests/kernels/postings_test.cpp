#include "kernels/postings.hpp"

#include <algorithm>
#include <bit>

#include "tests/kernels/backend.hpp"
#include "tests/kernels/topic_problem.hpp"

namespace infogeo::test {
namespace {

using PostingTest = Backend;

// The dense way is held to the reference in topics_test.cpp.
TEST_P(PostingTest, TheOwnersUpdateHasTheBitsOfTheDenseOne) {
  struct Case {
    Index topics;
    Index terms;
    WordWeighting weighting;
    double factor;
  };
  for (const auto [topics, terms, weighting, factor] :
       {Case{1, 9, WordWeighting::posterior_mean, 1}, Case{21, 40, WordWeighting::expected_log, 1e-19},
        Case{300, 40, WordWeighting::posterior_mean, 1}, Case{4097, 9, WordWeighting::posterior_mean, 0.3}}) {
    SCOPED_TRACE(topics);
    TopicProblem problem(topics, terms, 0.001);
    problem.weighting = weighting;
    problem.iterations = 8;
    problem.negligible_theta = 1e-3F;
    const std::vector<std::vector<Bag>> halves = {
        {problem.document(3, 1), {}, problem.document(terms - 2, 2)},
        {problem.document(1, 3), problem.document(8, 4)}};
    std::vector<Bag> all = halves[0];
    all.insert(all.end(), halves[1].begin(), halves[1].end());
    const float scale = fixed_point_scale(400);
    const double gain = 0.7 / scale;
    TopicKernels& kernels = device().topics();

    ProblemOnDevice dense(device(), problem);
    const std::vector<std::int64_t> counts = dense.counts(all, scale);
    const Buffer<std::int64_t> counts_on_device(device(), counts);
    const Index length = count_row_length(topics);
    if (factor != 1) kernels.rescale(dense.topics(), factor);
    kernels.add_counts({counts_on_device.view().data, {terms, length}}, dense.words(), gain, dense.topics());

    ProblemOnDevice posted(device(), problem);
    const Buffer<Posting> entries(device(), 2 * (terms + 9));
    const Buffer<Share> shares(device(), 6 * topics);
    const Buffer<std::uint32_t> used(device(), std::vector<std::uint32_t>{77, 77});
    const Buffer<std::int64_t> log_likelihoods(device(), 2);
    std::vector<PostingSet> sets;
    for (Index half = 0; half < 2; ++half) {
      const Documents documents = posted.upload(halves[half]);
      const Postings postings{entries.view().slice(half * (terms + 9), documents.words.size()),
                              shares.view().slice(half * 3 * topics, 3 * topics), used.view().data + half};
      kernels.expected_counts(documents, posted.weights(), posted.fit(),
                              {{}, log_likelihoods.view().data + half, scale, nullptr, {}, postings});
      sets.push_back({postings.entries, postings.shares});
    }
    const Buffer<std::int64_t> sums(device(), std::vector<std::int64_t>(length, -7));
    const std::unique_ptr<PostingKernels> owner = kernels.open_postings();
    owner->add(
        {sets, posted.words(), posted.topics(), weighting, factor, gain, posted.topics().mass, sums.view()});

    EXPECT_TRUE(posted.mass() == dense.mass());
    EXPECT_FALSE(posted.mass() == problem.mass);
    std::vector<std::int64_t> expected(length);
    for (Index cell = 0; cell < terms * length; ++cell) expected[cell % length] += counts[cell];
    EXPECT_EQ(sums.to_host(), expected);
    EXPECT_EQ(log_likelihoods.to_host()[0] + log_likelihoods.to_host()[1], counts.back());
    EXPECT_LE(used.to_host()[1], 2 * topics);
  }
}

TEST_P(PostingTest, TheCountsOfSticksArePostedWithTheBitsOfTheDenseOnes) {
  constexpr Index topics = 21;
  constexpr Index terms = 150;
  constexpr int sticks = 5;
  const TopicProblem problem(topics, terms, 0.1);
  const std::vector<Bag> bags = {
      problem.document(3, 1), {}, problem.document(140, 2), problem.document(9, 3)};
  const float scale = fixed_point_scale(2000);
  const Index length = count_row_length(topics);
  TopicKernels& kernels = device().topics();
  const Buffer<float> gamma(device(), std::ssize(bags) * topics);
  const Buffer<float> logs(device(), std::vector<float>(topics, -3));
  const auto fit_sticks = [&](ProblemOnDevice& on, View<std::int64_t, 2> rows, const Postings& postings) {
    const Documents documents = on.upload(bags);
    const Buffer<std::int64_t> sums(device(), 1 + topics);
    kernels.infer(documents, on.weights(), on.fit(), gamma.matrix(topics));
    kernels.stick_counts(
        documents, on.weights(), {gamma.matrix(topics), on.fit().alpha, logs.view(), sticks, 1, 0.5F, 3, 0},
        {rows, sums.view().data, scale, nullptr, {}, postings}, sums.view().slice(1, topics));
    return sums.to_host();
  };

  ProblemOnDevice dense(device(), problem);
  const Buffer<std::int64_t> counts(device(), terms * length);
  const std::vector<std::int64_t> expected = fit_sticks(dense, counts.matrix(length), {});
  kernels.add_counts(counts.matrix(length), dense.words(), 1 / scale, dense.topics());

  ProblemOnDevice posted(device(), problem);
  const Buffer<Posting> entries(device(), 3 + 140 + 9);
  const Buffer<Share> shares(device(), entries.view().size() * sticks);
  const Buffer<std::uint32_t> used(device(), std::vector<std::uint32_t>{77});
  EXPECT_EQ(fit_sticks(posted, {}, {entries.view(), shares.view(), used.view().data}), expected);
  const Buffer<std::int64_t> sums(device(), length);
  const std::vector<PostingSet> sets{{entries.view(), shares.view()}};
  const std::unique_ptr<PostingKernels> owner = kernels.open_postings();
  owner->add(
      {sets, posted.words(), posted.topics(), std::nullopt, 1, 1 / scale, posted.topics().mass, sums.view()});
  EXPECT_TRUE(posted.mass() == dense.mass());
  EXPECT_FALSE(posted.mass() == problem.mass);
}

TEST_P(PostingTest, EachPostingIsRoutedToItsOwnersRow) {
  const std::unique_ptr<PostingKernels> kernels = device().topics().open_postings();
  for (const auto& [count, owners, with_shares] :
       {std::tuple(0, 2, true), {5, 1, false}, {4097, 3, false}, {4097, 3, true}, {700, 300, true}}) {
    // A posting's ratio is its number, and so is the topic of each of its shares.
    std::vector<Posting> postings;
    std::vector<Share> shares;
    for (int i = 0; i < count; ++i) {
      const auto first = static_cast<std::uint32_t>(shares.size());
      postings.push_back({i * 7919 % 1000, static_cast<float>(i), first, first + i % 4});
      for (int a = 0; a < i % 4; ++a) shares.push_back({i, static_cast<float>(a)});
    }
    const Buffer<Posting> routed(device(), count);
    const Buffer<Share> routed_shares(device(), with_shares ? std::ssize(shares) : 0);
    const Buffer<Posting> entries(device(), postings);
    const Buffer<Share> sent_shares(device(), shares);
    const Buffer<std::int64_t> sizes(device(), std::vector<std::int64_t>(owners, -7));
    kernels->route({entries.view(), sent_shares.view()}, routed.view().data, routed_shares.view().data,
                   sizes.view());

    const std::vector<Posting> found = routed.to_host();
    if (with_shares) shares = routed_shares.to_host();
    std::vector<int> arrivals(count);
    RouteSize start{};
    for (int owner = 0; const std::int64_t packed : sizes.to_host()) {
      const auto size = std::bit_cast<RouteSize>(packed);
      for (std::uint32_t place = start.postings; place < start.postings + size.postings; ++place) {
        const Posting& posting = found.at(place);
        const auto number = static_cast<int>(posting.ratio);
        ++arrivals.at(number);
        ASSERT_EQ(posting.word * owners + owner, postings[number].word);
        ASSERT_EQ(posting.last_share - posting.first_share, number % 4);
        for (int a = 0; a < number % 4; ++a) {
          const Share share = shares.at(start.shares + posting.first_share + a);
          ASSERT_EQ(std::pair(share.topic, share.scaled_theta), std::pair(number, static_cast<float>(a)));
        }
      }
      start = {start.postings + size.postings, start.shares + size.shares};
      ++owner;
    }
    EXPECT_EQ(std::ranges::count(arrivals, 1), count);
    EXPECT_EQ(start.shares, routed_shares.view().size());
  }
}

INSTANTIATE_TEST_SUITE_P(On, PostingTest, testing::ValuesIn(Backend::all()), Backend::name);

}  // namespace
}  // namespace infogeo::test
