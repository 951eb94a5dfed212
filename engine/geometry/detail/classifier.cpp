#include "engine/geometry/detail/classifier.hpp"

#include <fmt/format.h>

#include <unordered_set>

#include "engine/geometry/detail/karcher.hpp"
#include "engine/geometry/detail/neighbours.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/runtime/progress.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {

std::int32_t count_votes(std::span<const std::int64_t> voters, const std::vector<std::int32_t>& class_of,
                         std::vector<std::int32_t>& votes) {
  votes.clear();
  for (const std::int64_t voter : voters) {
    if (voter >= 0) votes.push_back(class_of[voter]);
  }
  std::ranges::sort(votes);
  std::int32_t winner = -1;
  for (Index first = 0, most = 0; first < std::ssize(votes);) {
    const Index count = std::ranges::upper_bound(votes, votes[first]) - votes.begin() - first;
    if (count > most) std::tie(most, winner) = std::pair(count, votes[first]);
    first += count;
  }
  return winner;
}

Score score_of(const Predictions& predictions, const Labels& classes, const Labels& truth,
               const std::function<Index(Index)>& place_of) {
  Score score;
  for (Index item = 0; const std::int32_t code : predictions.classes) {
    const std::string& expected = truth.names[truth.codes[place_of(item++)]];
    score.tested += code >= 0 ? 1 : 0;
    score.correct += code >= 0 && classes.names[code] == expected ? 1 : 0;
  }
  return score;
}

void require_related(const std::optional<Labels>& truth, const Labels& classes) {
  if (!truth || truth->names.empty() || classes.names.empty()) return;
  const std::unordered_set<std::string_view> known(classes.names.begin(), classes.names.end());
  if (std::ranges::none_of(truth->names, [&](const std::string& name) { return known.contains(name); }))
    throw InputError(fmt::format("no label of {} is a class of {}\nOne is '{}', and a class is '{}'.",
                                 truth->source, classes.source, excerpt(truth->names[0]),
                                 excerpt(classes.names[0])));
}

template <class Real>
std::vector<BadItem> Classification<Real>::check(const Items& points) const {
  return Points<Real>(points, manifold, runtime).check(arrays);
}

template <class Real>
Classifier Classification<Real>::fit(const ClassifierSettings& settings, const MeanSettings& mean,
                                     const Items& points, const Labels& labels,
                                     const std::vector<Index>& places) const {
  if (std::ssize(places) < settings.neighbours)
    throw InputError(fmt::format("{} leaves {} usable points to train on, and {} or more are needed",
                                 points.array().name(), places.size(), settings.neighbours));
  Classifier classifier{settings, {labels.source, labels.names, labels.are_numbers}};
  std::vector<std::int32_t>& voters = classifier.labels.codes;
  for (const Index place : places) voters.push_back(labels.codes[place]);
  if (settings.method == "knn") {
    classifier.examples = points.select(places);
    return classifier;
  }

  std::vector<std::int32_t> groups = voters;
  std::ranges::sort(voters);
  voters.erase(std::ranges::unique(voters).begin(), voters.end());
  for (std::int32_t& group : groups)
    group = static_cast<std::int32_t>(std::ranges::lower_bound(voters, group) - voters.begin());
  Points<Real> training(points.select(places), manifold, runtime);
  KarcherMeans<Real> karcher(training, manifold, runtime);
  const Membership membership{std::ssize(voters), groups};
  const std::vector<BadItem> bad = karcher.load(cache, arrays);
  const Means<Real> means = karcher.find_global(membership, bad, mean);
  classifier.means.assign(means.points.begin(), means.points.end());
  return classifier;
}

template <class Real>
Predictions Classification<Real>::predict(const Classifier& classifier, const Items& points) const {
  const Ranks& ranks = runtime.ranks();
  Points<Real> queries(points, manifold, runtime);
  Predictions found{.bad = queries.check(arrays)};
  std::optional<Points<Real>> examples;
  HeldPoints<Real> means(manifold, runtime.device());
  ranks.on_each([&] {
    if (classifier.examples)
      examples.emplace(*classifier.examples, manifold, runtime).keep({0, classifier.examples->size()}, cache);
    if (!classifier.examples)
      means.assign(std::vector<Real>(classifier.means.begin(), classifier.means.end()));
  });
  if (examples) examples->check(arrays);  // a saved model may have been made in a higher precision

  TiledDistances<Real> tiles(manifold, runtime);
  const Index kept = classifier.settings.neighbours;
  const Index batch = std::min(queries.batch(), tiles.queries_for(std::ssize(classifier.labels.codes), kept));
  const Range share = Range{0, queries.size()}.piece(ranks.rank(), ranks.size());
  Progress progress(runtime, "classifying", "points", queries.size());
  std::vector<std::int32_t> votes;
  ranks.on_each([&] {
    for (Index first = share.first; first < share.last; first += batch) {
      const PointBatch<Real> now = queries.load(Turn::at(first, batch, batch, share.last));
      const Neighbours<Real> nearest =
          examples ? tiles.nearest(now, *examples, kept) : tiles.nearest(now, means, kept);
      for (Index i = 0; i < now.range.size(); ++i) {
        const bool fine = now.statuses[i] == Status::fine;
        found.classes.push_back(fine ? count_votes(std::span(nearest.indices).subspan(i * kept, kept),
                                                   classifier.labels.codes, votes)
                                     : -1);
        found.distances.push_back(fine ? nearest.distances[i * kept] : NAN);
        if (fine && found.classes.back() < 0)
          throw InputError(
              fmt::format("every distance from {} is {}", points.name_of(first + i),
                          manifold.traits().may_be_infinite
                              ? fmt::format("infinite\nTry {} or {}.", key("ridge"), key("shrinkage"))
                              : fmt::format("out of range\nTry {}.", key("precision", "f64"))));
      }
      progress.update(std::min(now.range.last * ranks.size(), queries.size()));
    }
  });
  return {ranks.join(found.classes), ranks.gather(found.distances), found.bad};
}

template struct Classification<float>;
template struct Classification<double>;

}  // namespace infogeo::geometry
