#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "drivers/commands/command.hpp"
#include "engine/topics/compare.hpp"
#include "engine/topics/report.hpp"

namespace infogeo::drivers {
namespace {

using topics::ComparedModel;
using topics::Comparison;

std::string decimals_or_dash(double value, int decimals) {
  return std::isnan(value) ? "-" : fmt::format("{:.{}f}", value, decimals);
}

std::string comparison_verdict(const Comparison& result) {
  const auto name = [&](Index m) {
    const Index count = result.models[m].topics_in_use;
    return fmt::format("{} ({} topic{})", result.models[m].file, count, count == 1 ? "" : "s");
  };
  const ComparedModel& best = result.models[result.best];
  if (result.models.size() == 1) return "There is one model; name several to compare them.";
  if (std::isnan(best.score_error))
    return name(result.best) + " scores best, but one test document cannot say how surely.";
  if (result.smallest_as_good != result.best) {
    return fmt::format("{} scores best, but {} is smaller and within two standard errors.", name(result.best),
                       name(result.smallest_as_good));
  }
  Index rivals = 0;
  for (Index m = 0; m < std::ssize(result.models); ++m)
    rivals += m != result.best && result.is_as_good_as_best(m) ? 1 : 0;
  if (rivals > 0) {
    return fmt::format("{} scores best, but {} within two standard errors.", name(result.best),
                       rivals == 1 ? "one other is" : fmt::format("{} others are", rivals));
  }
  const auto [fewest, most] = std::ranges::minmax(result.models, {}, &ComparedModel::topics);
  const bool is_at_the_edge = best.topics_in_use == most.topics && fewest.topics < most.topics;
  return fmt::format("{} scores best, by more than two standard errors{}.", name(result.best),
                     is_at_the_edge ? "; more topics may do better still" : "");
}

std::string score_text(const topics::CompareSettings& settings, const Comparison& result) {
  TextTable table(2);
  table.add({"model", "kind", "K", "in use", "score", "s.e.", "from best", "s.e.", "coherence"});
  for (Index m = 0; m < std::ssize(result.models); ++m) {
    const ComparedModel& model = result.models[m];
    const bool is_best = m == result.best;
    table.add({model.file, model.kind, std::to_string(model.topics), std::to_string(model.topics_in_use),
               decimals_or_dash(model.score, 4), decimals_or_dash(model.score_error, 4),
               is_best ? "best" : decimals_or_dash(model.difference, 4),
               is_best ? "" : decimals_or_dash(model.difference_error, 4),
               decimals_or_dash(model.coherence, 3)});
  }
  return table.text() +
         fmt::format(
             "Score: nats per word, over {} held-out tokens of {} documents. Higher is better.\n"
             "Coherence: mean NPMI of each topic's top {} words in {}, from -1 to 1.\n",
             result.heldout_tokens, result.documents, settings.top,
             settings.reference.empty() ? "the test documents" : printable(settings.reference));
}

std::string stability_text(const topics::CompareSettings& settings, const Comparison& result) {
  if (result.stability.empty()) return "";
  const bool is_long = result.stability.size() > 15;
  TextTable table(2);
  table.add({"model", "against", "pairs", "similarity", "matched"});
  for (const topics::Stability& pair : result.stability) {
    const ComparedModel& first = result.models[pair.first];
    const ComparedModel& second = result.models[pair.second];
    if (is_long && first.topics != second.topics && pair.first != result.best && pair.second != result.best)
      continue;
    table.add({first.file, second.file, std::to_string(pair.pairs), decimals_or_dash(pair.mean_similarity, 3),
               pair.pairs == 0 ? "-" : fmt::format("{:.0f}%", 100 * pair.share_matched)});
  }
  return fmt::format(
      "\n{}Topics are paired one to one. Similarity runs from 0 to 1; {} or more counts as matched.\n{}",
      table.text(), settings.match,
      is_long ? "Shown: models of equal K, and the best against each. --json has all.\n" : "");
}

Report compare_models(const topics::CompareSettings& settings, Runtime& runtime) {
  const Comparison result = topics::compare_topics(settings, runtime);
  if (!runtime.ranks().is_root()) return {};
  const std::string verdict = comparison_verdict(result);
  Report report{{{"models", Json::array()},
                 {"stability", Json::array()},
                 {"best", result.models[result.best].file},
                 {"smallest_as_good", result.models[result.smallest_as_good].file},
                 {"verdict", verdict},
                 {"documents", result.documents},
                 {"heldout_tokens", result.heldout_tokens}},
                fmt::format("{}{}\n{}\n", score_text(settings, result), stability_text(settings, result),
                            printable(verdict))};
  for (const ComparedModel& model : result.models) {
    report.json["models"].push_back({{"file", model.file},
                                     {"model", model.kind},
                                     {"topics", model.topics},
                                     {"topics_in_use", model.topics_in_use},
                                     {"heldout_log_likelihood", model.score},
                                     {"standard_error", model.score_error},
                                     {"difference", model.difference},
                                     {"difference_standard_error", model.difference_error},
                                     {"coherence", model.coherence}});
  }
  for (const topics::Stability& pair : result.stability) {
    report.json["stability"].push_back({{"first", result.models[pair.first].file},
                                        {"second", result.models[pair.second].file},
                                        {"pairs", pair.pairs},
                                        {"mean_similarity", pair.mean_similarity},
                                        {"share_matched", pair.share_matched}});
  }
  return report;
}

Report report_on_model(const topics::ReportSettings& settings, Runtime& runtime) {
  const topics::ReportResult result = topics::write_report(settings, runtime);
  Report report{{{"file", settings.output.label},
                 {"topics", result.topics},
                 {"topics_in_use", result.topics_in_use},
                 {"documents", result.documents},
                 {"coherence", result.coherence},
                 {"bytes", result.bytes}},
                fmt::format("{}: a page of {:.1f} MB on {} topics", settings.output.label,
                            static_cast<double>(result.bytes) / 1e6, result.topics_in_use)};
  if (result.topics_in_use < result.topics)
    report.text += fmt::format(" ({} more are unused)", result.topics - result.topics_in_use);
  report.text += settings.corpus.empty()
                     ? ".\nName a corpus after the model to add top documents and coherence.\n"
                     : fmt::format(" and {} documents. Mean coherence (NPMI): {}\n", result.documents,
                                   decimals_or_dash(result.coherence, 3));
  return report;
}

}  // namespace

std::vector<Command> topic_reading_commands() {
  return {make_command("topics compare", "Compare models by held-out score, coherence and stability",
                       "model*.h5 --test held.h5", compare_models),
          make_command("topics report", "Write a web page for exploring a model",
                       "model.h5 corpus.h5 -o report.html", report_on_model)};
}

}  // namespace infogeo::drivers
