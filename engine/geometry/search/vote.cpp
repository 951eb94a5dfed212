#include <fmt/format.h>

#include "engine/geometry/detail/prediction_file.hpp"
#include "engine/geometry/search/commands.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {
namespace {

/// By their status, since the -1 that marks them may be a class too.
void leave_out_skipped(Labels& labels, const Source& specification) {
  if (specification.empty()) return;
  const Labels status = read_labels(specification, std::ssize(labels.codes));
  for (Index item = 0; const std::int32_t code : status.codes) {
    if (status.names[code] != "0") labels.codes[item] = -1;
    ++item;
  }
}

}  // namespace

void VoteSettings::declare(SettingList& list) {
  list.argument("labels", labels, "A predicted class for each item");
  list.argument("groups", groups, "What each item belongs to, such as its image");
  list.output(output, "Each /group's commonest label, and its /share: .h5, .npy, .csv or .csv.gz")
      .by_default("none");
  list.text("status", status, "ARRAY", "Items whose status is not 0 have no vote")
      .by_default("that of the labels' file");
  list.text("test-labels", test_labels, "ARRAY", "Each item's true class, for the accuracy over groups")
      .by_default("none");
}

ClassifyResult vote_by_group(const VoteSettings& settings, Runtime& runtime) {
  if (settings.output.label.empty() && settings.test_labels.empty())
    throw InputError(fmt::format("{} is needed for the labels, or {} for the accuracy", key("output"),
                                 key("test-labels")));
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
                      given({settings.labels, settings.groups, settings.status, settings.test_labels}),
                      layout);

  std::vector<std::vector<std::int64_t>> members(count);
  for (Index item = 0; const std::int32_t group : groups.codes) {
    if (truth && !members[group].empty() && truth->codes[item] != truth->codes[members[group][0]])
      throw InputError(fmt::format("{}[{}] and [{}] differ, but both are in the group '{}'", truth->source,
                                   members[group][0], item, groups.names[group]));
    members[group].push_back(item++);
  }
  Predictions winners;
  std::vector<std::int32_t> order;
  std::vector<double> shares;
  for (std::vector<std::int32_t> votes; std::vector<std::int64_t> voters : members) {
    std::erase_if(voters, [&](Index item) { return labels.codes[item] < 0; });
    order.push_back(static_cast<std::int32_t>(order.size()));
    winners.classes.push_back(count_votes(voters, labels.codes, votes));
    shares.push_back(static_cast<double>(std::ranges::count(votes, winners.classes.back())) /
                     static_cast<double>(votes.size()));
  }
  write_labels(stream, "result", winners.classes, labels);
  write_labels(stream, "group", order, groups);
  stream.write("share", shares);
  stream.finish();
  ClassifyResult result{{.items = count, .shape = {count}}, labels.names};
  if (truth) result.score = score_of(winners, labels, *truth, [&](Index group) { return members[group][0]; });
  return result;
}

}  // namespace infogeo::geometry
