#include "kernels/postings.hpp"

#include <algorithm>
#include <numeric>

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

TEST_P(PostingTest, EachPostingIsRoutedToItsOwnersRow) {
  const std::unique_ptr<PostingKernels> kernels = device().topics().open_postings();
  for (const auto& [count, owners] : {std::pair(0, 2), {5, 1}, {4097, 3}, {700, 300}}) {
    std::vector<Posting> postings;
    for (int i = 0; i < count; ++i)
      postings.push_back({i * 7919 % 1000, 0.5F, static_cast<std::uint32_t>(i), 0});
    const Buffer<Posting> entries(device(), postings);
    const Buffer<Posting> routed(device(), count);
    const Buffer<std::int64_t> sizes(device(), std::vector<std::int64_t>(owners, -7));
    kernels->route(entries.view(), routed.view().data, sizes.view());

    const std::vector<Posting> found = routed.to_host();
    const std::vector<std::int64_t> found_sizes = sizes.to_host();
    ASSERT_EQ(std::reduce(found_sizes.begin(), found_sizes.end()), count);
    std::vector<int> arrivals(count);
    auto next = found.begin();
    for (int owner = 0; owner < owners; ++owner) {
      for (const auto end = next + found_sizes[owner]; next != end; ++next) {
        ++arrivals.at(next->first_share);
        ASSERT_EQ(next->word * owners + owner, postings[next->first_share].word);
      }
    }
    EXPECT_EQ(std::ranges::count(arrivals, 1), count);
  }
}

INSTANTIATE_TEST_SUITE_P(On, PostingTest, testing::ValuesIn(Backend::all()), Backend::name);

}  // namespace
}  // namespace infogeo::test
