#include <fmt/format.h>
#include <fmt/ranges.h>

#include "drivers/commands/array_report.hpp"
#include "engine/geometry/search/commands.hpp"

namespace infogeo::drivers {
namespace {

Report report_index(const geometry::IndexSettings& settings, Runtime& runtime) {
  const geometry::IndexResult result = geometry::build_index(settings, runtime);
  Report report = describe_array(result.array, settings.output, runtime);
  report.json.update(
      {{"tables", result.tables}, {"point_bytes", result.point_bytes}, {"table_bytes", result.table_bytes}});
  report.text += fmt::format(
      "An index for 'infogeo manifold search': {:.1f} MiB of points, and {:.1f} MiB in {} tables\n",
      std::ldexp(result.point_bytes, -20), std::ldexp(result.table_bytes, -20), result.tables);
  return report;
}

Report report_neighbours(const geometry::NeighbourSettings& settings, Runtime& runtime) {
  const geometry::NeighbourResult result = geometry::search_index(settings, runtime);
  Report report = describe_predictions(result.found, settings.output, runtime);
  report.json.update({{"candidates", result.candidates},
                      {"distances_per_query", result.distances_per_query},
                      {"seconds_per_query", result.seconds_per_query}});
  report.text += fmt::format("A query took {:.0f} distances and {:.3g} ms\n", result.distances_per_query,
                             1e3 * result.seconds_per_query);
  if (result.checked == 0) return report;
  report.json.update({{"checked", result.checked},
                      {"recall", result.recall},
                      {"exact_seconds_per_query", result.exact_seconds_per_query}});
  report.text +=
      fmt::format("Recall at {}: {:.4f} on {} queries, whose exact search took {:.3g} ms each\n",
                  settings.neighbours, result.recall, result.checked, 1e3 * result.exact_seconds_per_query);
  return report;
}

template <class Settings, geometry::ClassifyResult (*work)(const Settings&, Runtime&)>
Report write_classes(const Settings& settings, Runtime& runtime) {
  return describe_predictions(work(settings, runtime), settings.output, runtime);
}

}  // namespace

std::vector<Command> search_commands() {
  using namespace geometry;
  return {
      make_command("manifold index", "Hash points for fast searches", "cov.h5 --on spd -o index.h5",
                   report_index),
      make_command("manifold search", "Nearest neighbours from an index, and its recall",
                   "index.h5 halfway.h5 --k 3 --labels cov.h5:/labels --recall 20 -o found.h5",
                   report_neighbours),
      make_command("manifold vote", "Each group's commonest label",
                   "found.h5:/labels clusters.h5 -o votes.csv", write_classes<VoteSettings, vote_by_group>),
  };
}

}  // namespace infogeo::drivers
