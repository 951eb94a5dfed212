// What a finished sweep prints, and its table.

#include <algorithm>
#include <cmath>

#include "drivers/commands/topics/commands.hpp"
#include "drivers/commands/topics/sweep.hpp"
#include "engine/io/byte_sink.hpp"

namespace infogeo::drivers {
namespace {

using topics::SweepPoint;
using topics::SweepRecord;

Json figures_of(const SweepPoint& point) {
  return {{"topics", point.topics},
          {"score", point.score},
          {"score_error", point.score_error},
          {"difference", point.difference},
          {"difference_error", point.difference_error},
          {"coherence", point.coherence},
          {"share_stable", point.share_stable}};
}

std::vector<Index> as_good_as_best(const SweepRecord& record) {
  std::vector<Index> values;
  for (const SweepPoint& point : record.points) {
    if (point.difference == 0 || -point.difference <= 2 * point.difference_error)
      values.push_back(point.topics);
  }
  return values;
}

std::string verdict_on(const SweepRecord& record, Index chosen, bool is_users_choice) {
  const std::vector<Index> good = as_good_as_best(record);
  if (record.points.size() == 1) return fmt::format("K = {} was the only one tried.", chosen);
  std::string text =
      good.size() == 1
          ? fmt::format("K = {} scores best, by more than two standard errors.", good[0])
          : fmt::format("K = {} score within two standard errors of the best.", fmt::join(good, ", "));
  if (is_users_choice) return text + fmt::format(" You chose {}.", chosen);
  if (good.size() > 1) text += fmt::format(" Of those, {} has the greatest share of stable topics.", chosen);
  if (chosen == record.points.back().topics)
    text += " It is the most that was tried, so more may do better still.";
  if (chosen == record.points[0].topics && chosen > 2)
    text += " It is the least that was tried, so fewer may do.";
  return text;
}

std::string points_text(const SweepRecord& record, Index chosen) {
  TextTable table(0);
  table.add({"K", "score", "s.e.", "from best", "s.e.", "coherence", "stable"});
  for (const SweepPoint& point : record.points) {
    const bool is_best = point.difference == 0;
    table.add({fmt::format("{}{}", point.topics == chosen ? "> " : "", point.topics),
               decimals_or_dash(point.score, 4), decimals_or_dash(point.score_error, 4),
               is_best ? "best" : decimals_or_dash(point.difference, 4),
               is_best ? "" : decimals_or_dash(point.difference_error, 4),
               decimals_or_dash(point.coherence, 3), fmt::format("{:.0f}%", 100 * point.share_stable)});
  }
  return table.text() +
         "Score: held-out nats per word; higher is better. The errors cover documents and seeds.\n";
}

}  // namespace

void write_sweep_table(const SweepRecord& record, const OutputFile& output) {
  ByteSink csv(output);
  csv.write("topics,score,score_error,difference,difference_error,coherence,share_stable\n");
  for (const SweepPoint& point : record.points) {
    std::string line = std::to_string(point.topics);
    for (const double figure : {point.score, point.score_error, point.difference, point.difference_error,
                                point.coherence, point.share_stable})
      line += std::isnan(figure) ? "," : fmt::format(",{:.8g}", figure);
    csv.write(line + "\n");
  }
  csv.finish();
}

Report describe_sweep(const topics::ModelFile& consensus, const std::string& page) {
  const std::optional<SweepRecord> record = SweepRecord::read(consensus.file());
  if (!record) throw InputError(consensus.file().name() + " is not a sweep's consensus");
  const Index chosen = consensus.topics();
  const Index stable = std::ranges::count(record->stability, true, &topics::TopicStability::is_stable);
  const std::string verdict =
      verdict_on(*record, chosen, consensus.file().attributes("/sweep").contains("choose"));
  Report report{
      {{"topics", chosen},
       {"stable_topics", stable},
       {"as_good_as_best", as_good_as_best(*record)},
       {"verdict", verdict},
       {"seeds", consensus.members()},
       {"match", record->chance},
       {"shuffled_similarity", consensus.file().attribute<double>("shuffled_similarity", "/stability")},
       {"consensus", consensus.file().name()},
       {"report", page},
       {"complete", true},
       {"points", Json::array()},
       {"stability", Json::array()}},
      fmt::format("{}\n{}\n{} of the {} topics recur across {} seeds, beyond what shuffled tokens give.\n"
                  "The model is {}, and the report {}.\n",
                  points_text(*record, chosen), verdict, stable, chosen, consensus.members(),
                  printable(consensus.file().name()), printable(page))};
  for (const SweepPoint& point : record->points) report.json["points"].push_back(figures_of(point));
  for (Index k = 0; k < chosen; ++k) {
    const auto& [similarity, recurrence, is_stable] = record->stability[k];
    report.json["stability"].push_back(
        {{"topic", k}, {"similarity", similarity}, {"recurrence", recurrence}, {"stable", is_stable}});
  }
  return report;
}

}  // namespace infogeo::drivers
