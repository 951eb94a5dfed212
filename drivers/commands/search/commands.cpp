// Indexes of points on a manifold, searches in them, and votes by group.

#include <numeric>

#include "drivers/commands/array_report.hpp"
#include "drivers/commands/geometry/options.hpp"
#include "engine/geometry/manifolds.hpp"
#include "engine/geometry/predictions.hpp"
#include "engine/geometry/search/index.hpp"
#include "engine/io/errors.hpp"
#include "engine/neighbours/vote.hpp"
#include "engine/runtime/shared_input.hpp"

namespace infogeo::drivers {
namespace {

struct IndexSettings {
  Source points;
  Sink output;
  geometry::IndexOptions index;

  void declare(SettingList& list) {
    list.argument("points", points, "An array of them");
    list.output(output, "The index, which holds the points too: an HDF5 file").required();
    list.include(index.manifold);
    list.choice("hash", index.hash, "What is kept of a point's product with a random direction");
    list.integer("tables", index.tables, {1, 4096},
                 "More find neighbours with fewer candidates, for 5 bytes a point each")
        .by_default("12, or fewer for small points");
    list.integer("bucket", index.bucket, {1, INT32_MAX},
                 "Keys are lengthened until no more points than this share one");
    list.input("pole", index.base_point, "ARRAY", "The point in whose tangent space to hash")
        .by_default("the mean");
    list.include(index.arrays);
  }
};

Report index_points(const IndexSettings& settings, Runtime& runtime) {
  const Items items(settings.points, geometry::point_form(settings.index.manifold), settings.index.arrays,
                    runtime.ranks());
  if (names_csv(settings.output.label) || settings.output.label.ends_with(".npy"))
    throw input_error("an index is an HDF5 file, so {} is no name for it", settings.output.label);
  const geometry::IndexSummary result = geometry::build_index(
      items, settings.index, settings.output, provenance(settings, "index", {items}), runtime);
  Report report = describe_array(result.array, settings.output, runtime);
  report.json.update(
      {{"tables", result.tables}, {"point_bytes", result.point_bytes}, {"table_bytes", result.table_bytes}});
  report.text += fmt::format(
      "An index for 'infogeo manifold search': {:.1f} MiB of points, and {:.1f} MiB in {} tables\n",
      std::ldexp(result.point_bytes, -20), std::ldexp(result.table_bytes, -20), result.tables);
  return report;
}

struct IndexSearchSettings {
  Source index;
  Source queries;
  Source labels;
  Source test_labels;
  Sink output;
  geometry::IndexSearchOptions search;

  void declare(SettingList& list) {
    list.argument("index", index, "From 'manifold index'");
    list.argument("queries", queries, "Points");
    list.output(output,
                "The distances to each query's nearest, and their /indices: .h5, .npy, .csv or .csv.gz")
        .by_default("none");
    list.integer("k", search.neighbours, {1, 1 << 20}, "How many neighbours to find").or_named("nearest");
    list.integer("candidates", search.candidates, {1},
                 "Points to take from the tables for each query: more is slower and surer")
        .by_default("8 sqrt(points) + 64 k");
    list.integer("recall", search.recall, {0},
                 "Search this many queries exactly too, and report the share of neighbours found");
    list.input("labels", labels, "ARRAY", "The indexed points' classes; the neighbours then vote for /labels")
        .by_default("none");
    list.input("test-labels", test_labels, "ARRAY", "The queries' true classes, for the accuracy")
        .by_default("none");
    list.include(search.arrays);
  }
};

geometry::ManifoldSettings stored_manifold(const geometry::IndexReader& index) {
  geometry::ManifoldSettings settings;
  SettingList list;
  list.include(settings);
  list.adopt(index.attributes());
  if (!settings.on) index.damaged("manifold");
  return settings;
}

template <class Real>
Report search_as(const IndexSearchSettings& settings, const geometry::IndexReader& index, const Items& points,
                 const Items& queries, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const Index kept = settings.search.neighbours;
  std::optional<Labels> labels;
  ranks.on_each([&] {
    require_same_columns(settings.index.label(), index.names("/columns"), true, queries);
    const RowNames rows{settings.index.label(), index.names("/item_ids")};
    if (!settings.labels.empty()) labels = read_labels(settings.labels, points.size(), {.items = &rows});
  });
  if (labels) require_same_on_all_ranks(ranks, array_file(settings.labels));
  const std::optional<Labels> truth = labels_of(queries, settings.test_labels, ranks);
  if (labels) geometry::require_related(truth, *labels);
  std::vector<ResultPart> parts = {{"result", element_of<Real>(), {kept}},
                                   {"indices", Element::int64, {kept}}};
  if (labels) parts.push_back(label_part("labels", *labels));
  const ResultLayout layout =
      layout_for(queries, parts, settings.search.arrays, provenance(settings, "search", {points, queries}));
  ResultStream stream(runtime, settings.output,
                      {settings.index, settings.queries, settings.labels, settings.test_labels}, layout);

  const geometry::IndexMatches<Real> result =
      geometry::search_index<Real>(index, points, stored_manifold(index), queries, settings.search, runtime);
  const std::vector<std::int64_t>& indices = result.nearest.indices;
  stream.write("result", result.nearest.distances);
  stream.write("indices", indices);
  geometry::ClassifyResult found{
      {queries.size(), std::ssize(result.bad), result_shape(layout), element_of<Real>()}};
  if (labels) {
    geometry::Predictions predictions;
    std::vector<std::int32_t> votes;
    for (Index first = 0; first < std::ssize(indices); first += kept)
      predictions.classes.push_back(
          count_votes(std::span(indices).subspan(first, kept), labels->codes, votes));
    predictions.classes = ranks.join(predictions.classes);
    write_labels(stream, "labels", predictions.classes, *labels);
    found.classes = labels->names;
    if (truth) found.score = geometry::score_of(predictions, *labels, *truth, std::identity());
  }
  if (settings.search.arrays.skips_bad_items()) stream.write_status("status", queries.size(), result.bad);
  stream.finish();

  Report report = describe_predictions(found, settings.output, runtime);
  report.json.update({{"candidates", result.candidates},
                      {"distances_per_query", result.distances_per_query},
                      {"seconds_per_query", result.seconds_per_query}});
  report.text += fmt::format("A query took {:.0f} distances and {:.3g} ms\n", result.distances_per_query,
                             1e3 * result.seconds_per_query);
  if (result.checked == 0) return report;
  report.json.update({{"checked", result.checked},
                      {"recall", result.recall},
                      {"exact_seconds_per_query", result.exact_seconds_per_query}});
  report.text += fmt::format("Recall at {}: {:.4f} on {} queries, whose exact search took {:.3g} ms each\n",
                             kept, result.recall, result.checked, 1e3 * result.exact_seconds_per_query);
  return report;
}

Report search_points(const IndexSearchSettings& settings, Runtime& runtime) {
  if (settings.labels.empty() && !settings.test_labels.empty())
    throw input_error("{} needs {}", key("test-labels"), key("labels"));
  if (settings.output.label.empty() && settings.search.recall == 0 && settings.test_labels.empty())
    throw input_error("{} is needed for the neighbours, or {} or {} to judge them", key("output"),
                      key("recall"), key("test-labels"));
  std::optional<geometry::IndexReader> index;
  ArrayForm form;
  runtime.ranks().on_each([&] {
    form = geometry::point_form(stored_manifold(index.emplace(settings.index)));
    if (index->indexed() < settings.search.neighbours)
      throw input_error("{} has {} usable points, too few for {} {}", settings.index, index->indexed(),
                        key("k"), settings.search.neighbours);
  });
  const Items points(settings.index.member("/points"), geometry::stored_point_form(stored_manifold(*index)),
                     {}, runtime.ranks());
  const Items queries(settings.queries, form, settings.search.arrays, runtime.ranks());
  points.require_like(queries);
  return in_precision(settings.search.arrays, {points, queries}, [&]<class Real>(Real) {
    return search_as<Real>(settings, *index, points, queries, runtime);
  });
}

struct VoteSettings {
  Source labels;
  Source groups;
  Source status;
  Source test_labels;
  Sink output;

  void declare(SettingList& list) {
    list.argument("labels", labels, "A predicted class for each item");
    list.argument("groups", groups, "What each item belongs to, such as its image");
    list.output(output, "Each /group's commonest label, and its /share: .h5, .npy, .csv or .csv.gz")
        .by_default("none");
    list.input("status", status, "ARRAY", "Items whose status is not 0 have no vote")
        .by_default("that of the labels' file");
    list.input("test-labels", test_labels, "ARRAY", "Each item's true class, for the accuracy over groups")
        .by_default("none");
  }
};

/// Takes the labels from items that were skipped. It goes by their status, since the -1 that marks them may
/// be a class too.
void leave_out_skipped(Labels& labels, const Source& statuses) {
  if (statuses.empty()) return;
  const Labels status = read_labels(statuses, std::ssize(labels.codes));
  for (Index item = 0; const std::int32_t code : status.codes) {
    if (status.names[code] != "0") labels.codes[item] = -1;
    ++item;
  }
}

Report vote_by_group(const VoteSettings& settings, Runtime& runtime) {
  if (settings.output.label.empty() && settings.test_labels.empty())
    throw input_error("{} is needed for the labels, or {} for the accuracy", key("output"),
                      key("test-labels"));
  Labels labels;
  Labels groups;
  std::optional<Labels> truth;
  runtime.ranks().on_each([&] {
    labels = read_labels(settings.labels, -1, {.allows_gaps = true});
    leave_out_skipped(labels,
                      settings.status.empty() ? recorded_part(settings.labels, "status") : settings.status);
    groups = read_labels(settings.groups, std::ssize(labels.codes), {.items = &labels.rows});
    if (!settings.test_labels.empty())
      truth = read_labels(settings.test_labels, std::ssize(labels.codes), {.items = &labels.rows});
  });
  const Index count = std::ssize(groups.names);
  Attributes attributes = recorded_settings(settings);
  attributes["operation"] = "vote";
  const ResultLayout layout{
      {count},
      {label_part("result", labels), label_part("group", groups), {"share", Element::float64}},
      "item",
      {},
      attributes};
  ResultStream stream(runtime, settings.output,
                      {settings.labels, settings.groups, settings.status, settings.test_labels}, layout);

  std::vector<std::vector<std::int64_t>> members(count);
  for (Index item = 0; const std::int32_t group : groups.codes) {
    if (truth && !members[group].empty() && truth->codes[item] != truth->codes[members[group][0]])
      throw input_error("{}[{}] and [{}] differ, but both are in the group '{}'", truth->source,
                        members[group][0], item, groups.names[group]);
    members[group].push_back(item++);
  }
  const GroupVotes votes = count_group_votes(members, labels.codes);
  std::vector<std::int32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  write_labels(stream, "result", votes.winners, labels);
  write_labels(stream, "group", order, groups);
  stream.write("share", votes.shares);
  stream.finish();
  geometry::ClassifyResult result{{.items = count, .shape = {count}}, labels.names};
  if (truth)
    result.score =
        geometry::score_of({votes.winners}, labels, *truth, [&](Index group) { return members[group][0]; });
  return describe_predictions(result, settings.output, runtime);
}

}  // namespace

std::vector<Command> search_commands() {
  return {
      make_command("manifold index", "Hash points for fast searches", "cov.h5 --on spd -o index.h5",
                   index_points),
      make_command("manifold search", "Nearest neighbours from an index, and its recall",
                   "index.h5 halfway.h5 --k 3 --labels cov.h5:/labels --recall 20 -o found.h5",
                   search_points),
      make_command("manifold vote", "Each group's commonest label",
                   "found.h5:/labels clusters.h5 -o votes.csv", vote_by_group),
  };
}

}  // namespace infogeo::drivers
