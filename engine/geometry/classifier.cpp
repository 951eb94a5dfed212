#include "engine/geometry/classifier.hpp"

#include <algorithm>
#include <numeric>

#include "engine/geometry/detail/karcher.hpp"
#include "engine/geometry/detail/neighbours.hpp"
#include "engine/geometry/manifolds.hpp"
#include "engine/io/errors.hpp"
#include "engine/neighbours/vote.hpp"
#include "engine/runtime/progress.hpp"
#include "kernels/core/random.hpp"

namespace infogeo::geometry {
namespace {

template <class Condition>
std::vector<Index> places_where(Index items, const Condition& holds) {
  std::vector<Index> places;
  for (Index item = 0; item < items; ++item) {
    if (holds(item)) places.push_back(item);
  }
  return places;
}

}  // namespace

Folds folds_by_split(const Labels& split) {
  const bool by_name = split.names == std::vector<std::string>{"test", "train"};
  if (!by_name && split.names != std::vector<std::string>{"0", "1"}) {
    throw input_error(
        "{} is not a split: it has {} distinct values\nIt needs both 1 or 'test' for the points to test, and "
        "0 or 'train' for the others.",
        split.source, split.names.size());
  }
  Folds folds = split.codes;
  for (std::int32_t& fold : folds) fold = by_name ? -fold : fold - 1;
  return folds;
}

Folds folds_by_group(const Labels& groups, Index folds) {
  if (folds == std::ssize(groups.names)) return groups.codes;
  std::vector<Index> sizes(groups.names.size());
  for (const std::int32_t group : groups.codes) ++sizes[group];
  std::vector<std::int32_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::int32_t group) { return sizes[group]; });

  std::vector<Index> loads(folds);
  std::vector<std::int32_t> fold_of_group(sizes.size());
  for (const std::int32_t group : order) {
    const auto lightest = std::ranges::min_element(loads);
    *lightest += sizes[group];
    fold_of_group[group] = static_cast<std::int32_t>(lightest - loads.begin());
  }
  Folds fold_of = groups.codes;
  for (std::int32_t& fold : fold_of) fold = fold_of_group[fold];
  return fold_of;
}

Folds stratified_folds(const Labels& classes, Index folds, Index seed) {
  std::vector<Index> order(classes.codes.size());
  std::iota(order.begin(), order.end(), 0);
  shuffle(order, Random(seed, RandomUse::folds, 0));
  std::ranges::stable_sort(order, {}, [&](Index item) { return classes.codes[item]; });
  Folds fold_of(order.size());
  for (Index dealt = 0; const Index item : order) fold_of[item] = static_cast<std::int32_t>(dealt++ % folds);
  return fold_of;
}

std::vector<Index> tested_places(const Folds& fold_of) {
  return places_where(std::ssize(fold_of), [&](Index item) { return fold_of[item] >= 0; });
}

Score score_among(const Predictions& predictions, const Labels& classes, const Items& points,
                  const Labels& truth) {
  return score_of(predictions, classes, truth, [&](Index item) { return points.place_in_array(item); });
}

template <class Real>
std::vector<BadItem> Classification<Real>::check(const Items& points) const {
  return Points<Real>(points, manifold, runtime).check(arrays);
}

template <class Real>
Classifier Classification<Real>::fit(const Training& training, Index left_out) const {
  const ClassifierSettings& settings = training.settings;
  const Items& points = training.points;
  const Labels& labels = training.labels;
  const std::vector<Index> places = places_where(points.size(), [&](Index item) {
    return training.fold_of[item] != left_out && !is_among(training.bad, item);
  });
  if (std::ssize(places) < settings.neighbours)
    throw input_error("{} leaves {} usable points to train on, and {} or more are needed",
                      points.array().name(), places.size(), settings.neighbours);
  Classifier classifier{settings, {labels.source, labels.names, labels.are_numbers}};
  std::vector<std::int32_t>& voters = classifier.labels.codes;
  for (const Index place : places) voters.push_back(labels.codes[place]);
  if (settings.method == Voters::knn) {
    classifier.examples = points.select(places);
    return classifier;
  }

  std::vector<std::int32_t> groups = voters;
  std::ranges::sort(voters);
  voters.erase(std::ranges::unique(voters).begin(), voters.end());
  for (std::int32_t& group : groups)
    group = static_cast<std::int32_t>(std::ranges::lower_bound(voters, group) - voters.begin());
  Points<Real> members(points.select(places), manifold, runtime);
  KarcherMeans<Real> karcher(members, manifold, runtime);
  const Membership membership{std::ssize(voters), groups};
  const std::vector<BadItem> bad = karcher.load(cache, arrays);
  const Means<Real> means = karcher.find_global(membership, bad, training.mean);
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
      const PointBatch<Real> now = queries.load(BatchRanges::at(first, batch, batch, share.last));
      const Neighbours<Real> nearest =
          examples ? tiles.nearest(now, *examples, kept) : tiles.nearest(now, means, kept);
      for (Index i = 0; i < now.range.size(); ++i) {
        const bool fine = now.statuses[i] == Status::fine;
        found.classes.push_back(fine ? count_votes(std::span(nearest.indices).subspan(i * kept, kept),
                                                   classifier.labels.codes, votes)
                                     : -1);
        found.distances.push_back(fine ? nearest.distances[i * kept] : NAN);
        if (fine && found.classes.back() < 0)
          throw input_error("every distance from {} is {}", points.name_of(first + i),
                            manifold.traits().may_be_infinite
                                ? fmt::format("infinite\nTry {} or {}.", key("ridge"), key("shrinkage"))
                                : fmt::format("out of range\nTry {}.", key("precision", "f64")));
      }
      progress.update(std::min(now.range.last * ranks.size(), queries.size()));
    }
  });
  return {ranks.join(found.classes), ranks.gather(found.distances), found.bad};
}

template <class Real>
Predictions Classification<Real>::cross_validate(const Training& training, std::vector<Score>& scores) const {
  const Index count = training.points.size();
  Predictions all{std::vector<std::int32_t>(count), std::vector<double>(count), training.bad};
  for (Index fold = 0; fold <= std::ranges::max(training.fold_of); ++fold) {
    const Items points = training.points.select(
        places_where(count, [&](Index item) { return training.fold_of[item] == fold; }));
    const Predictions part = predict(fit(training, fold), points);
    scores.push_back(score_among(part, training.labels, points, training.labels));
    for (Index i = 0; i < points.size(); ++i) all.classes[points.place_in_array(i)] = part.classes[i];
    for (Index i = 0; i < std::ssize(part.distances); ++i)
      all.distances[points.place_in_array(i)] = part.distances[i];
  }
  return all;
}

template struct Classification<float>;
template struct Classification<double>;

void save_classifier(const Classifier& classifier, const Attributes& attributes, const ArrayReader& training,
                     Element precision, const OutputFile& output) {
  const Shape& point_shape = training.item_shape();
  const Labels& labels = classifier.labels;
  const Index count = std::ssize(labels.codes);
  const Index width = std::reduce(point_shape.begin(), point_shape.end(), Index{1}, std::multiplies());
  // Examples are kept as they were stored, since that says how far to trust their rank.
  if (classifier.examples && classifier.examples->array().precision() == Element::float32)
    precision = Element::float32;
  output.require_space(count * width * (precision == Element::float32 ? 4 : 8));

  Hdf5File file = Hdf5File::create(output, classifier_format);
  file.set_attributes(attributes);
  if (labels.are_numbers) {
    std::vector<std::int64_t> numbers;
    for (const std::int32_t code : labels.codes) numbers.push_back(std::stoll(labels.names[code]));
    file.write("/labels", numbers);
  } else {
    std::vector<std::string> texts;
    for (const std::int32_t code : labels.codes) texts.push_back(labels.names[code]);
    file.write_strings("/labels", texts);
  }
  if (classifier.examples) {
    copy_points(*classifier.examples, precision, file, "/points");
  } else {
    Shape shape = point_shape;
    shape.insert(shape.begin(), count);
    file.create_dataset("/points", precision, shape)
        .write(Shape(shape.size()), shape, classifier.means.data());
  }
  if (const auto names = training.column_names(); !names.empty())
    file.write_strings("/points_columns", names);
  file.close();
  output.publish();
}

Classifier load_classifier(const Source& source, const ClassifierSettings& settings, const Ranks& ranks) {
  Classifier classifier{settings};
  const Items voters(source.member("/points"), stored_point_form(settings.manifold), {}, ranks);
  classifier.examples = settings.method == Voters::knn ? voters : voters.unregularised();
  ranks.on_each([&] { classifier.labels = read_labels(source.member("/labels"), voters.size()); });
  if (voters.size() < settings.neighbours)
    throw input_error("{} has too few points for its k\nThe file is damaged.", source);
  return classifier;
}

}  // namespace infogeo::geometry
