
#include <algorithm>
#include <cmath>

#include "drivers/commands/topics/commands.hpp"
#include "drivers/commands/topics/options.hpp"
#include "engine/io/byte_sink.hpp"
#include "engine/io/errors.hpp"
#include "engine/topics/compare.hpp"

namespace infogeo::drivers {
namespace {

using topics::ComparedModel;
using topics::Comparison;
using topics::ModelFile;
using topics::Stability;

struct CompareSettings {
  std::vector<Source> models;
  Source test;
  topics::SplitSettings split;
  Index top = 10;
  Source reference;
  double match = topics::default_match;
  Sink output;

  void declare(SettingList& list) {
    list.arguments("models", models, "From 'lda train' or 'hdp train', all with one vocabulary");
    list.input("test", test, "FILE", "Documents that training did not see").required();
    list.include(split);
    list.integer("top", top, {2, 100}, "Words of each topic that count for coherence");
    list.input("reference", reference, "FILE",
               "The corpus in which coherence is measured; the larger the better")
        .by_default("the test documents");
    list.real("match", match, {0, 1},
              "Least similarity, beyond the background, of topics that count as matched");
    list.output(output, "Also write a row for each model, .csv or .csv.gz").by_default("none");
  }
};

void require_one_vocabulary(const std::vector<ModelFile>& models) {
  const std::vector<std::string> first = models[0].vocabulary();
  for (const ModelFile& model : models) {
    const std::vector<std::string> words = model.vocabulary();
    if (words == first) continue;
    const auto [ours, theirs] = std::ranges::mismatch(first, words);
    const std::string difference =
        words.size() == first.size()
            ? fmt::format("id {} is '{}' in one and '{}' in the other", ours - first.begin(), *ours, *theirs)
            : fmt::format("{} terms and {}", first.size(), words.size());
    throw input_error(
        "{0} and {1} have different vocabularies: {2}\nTheir scores and topics cannot be compared. Train "
        "both on one corpus, or import the second with {3} {0}.",
        models[0].file().name(), model.file().name(), difference, key("like"));
  }
}

void write_comparison(const Comparison& result, const OutputFile& output) {
  std::vector<Stability> with_best(result.models.size(), {0, 0, 0, NAN, NAN});
  for (const Stability& pair : result.stability) {
    if (pair.first == result.best) with_best[pair.second] = pair;
    if (pair.second == result.best) with_best[pair.first] = pair;
  }
  ByteSink csv(output);
  csv.write(
      "file,model,topics,topics_in_use,heldout_log_likelihood,standard_error,difference,"
      "difference_standard_error,coherence,similarity_to_best,share_matched_with_best\n");
  for (std::size_t m = 0; m < result.models.size(); ++m) {
    const ComparedModel& model = result.models[m];
    std::string line = fmt::format("{},{},{},{}", csv_field(model.file), csv_field(model.kind), model.topics,
                                   model.topics_in_use);
    for (const double figure : {model.score, model.score_error, model.difference, model.difference_error,
                                model.coherence, with_best[m].mean_similarity, with_best[m].share_matched})
      line += std::isnan(figure) ? "," : fmt::format(",{:.8g}", figure);
    csv.write(line + "\n");
  }
  csv.finish();
}

/// A model by its file, or several seeds by the first of theirs.
std::string setting_name(const Comparison& result, Index setting) {
  const std::vector<Index>& members = result.settings[setting].models;
  const ComparedModel& first = result.models[members[0]];
  const std::string size =
      fmt::format("{} topic{}", first.topics_in_use, first.topics_in_use == 1 ? "" : "s");
  if (members.size() == 1) return fmt::format("{} ({})", first.file, size);
  return fmt::format("the setting of {} ({}, {} seeds)", first.file, size, members.size());
}

std::string comparison_summary(const Comparison& result) {
  const topics::Ranking& ranking = result.ranking;
  const auto settings = std::ssize(result.settings);
  if (result.models.size() == 1) return "There is one model; name several to compare them.";
  if (settings == 1)
    return "These models differ only in their seed, so their scores differ by luck. 'topics sweep' pools "
           "seeds.";
  std::string best = setting_name(result, ranking.best);
  if (best.starts_with("the setting of ")) best[0] = 'T';
  if (std::isnan(ranking.scores[ranking.best].score.standard_error))
    return best + " scores best, but one test document cannot say how surely.";
  if (ranking.smallest_as_good != ranking.best) {
    return fmt::format("{} scores best, but {} is smaller and within two standard errors.", best,
                       setting_name(result, ranking.smallest_as_good));
  }
  Index rivals = -1;
  for (Index s = 0; s < settings; ++s) rivals += ranking.is_as_good_as_best(s) ? 1 : 0;
  if (rivals > 0) {
    return fmt::format("{} scores best, but {} within two standard errors.", best,
                       rivals == 1 ? "one other is" : fmt::format("{} others are", rivals));
  }
  const auto [fewest, most] = std::ranges::minmax(result.models, {}, &ComparedModel::topics);
  const bool is_at_the_edge =
      result.models[result.settings[ranking.best].leader].topics_in_use == most.topics &&
      fewest.topics < most.topics;
  const char* hint = is_at_the_edge ? "; more topics may do better still" : "";
  if (ranking.covers_seeds)
    return fmt::format("{} scores best, by more than two standard errors{}.", best, hint);
  return fmt::format("{} scores best on these documents{}. With one seed of each, that may be luck.", best,
                     hint);
}

std::string pooled_text(const Comparison& result) {
  if (!result.ranking.covers_seeds || result.settings.size() == 1) return "";
  TextTable table(1);
  table.add({"setting of", "seeds", "score", "s.e.", "from best", "s.e."});
  for (Index s = 0; s < std::ssize(result.settings); ++s) {
    const std::vector<Index>& members = result.settings[s].models;
    const auto& [score, difference] = result.ranking.scores[s];
    const bool is_best = s == result.ranking.best;
    table.add({result.models[members[0]].file, std::to_string(members.size()),
               decimals_or_dash(score.value, 4), decimals_or_dash(score.standard_error, 4),
               is_best ? "best" : decimals_or_dash(difference.value, 4),
               is_best ? "" : decimals_or_dash(difference.standard_error, 4)});
  }
  return fmt::format("\n{}Seeds are pooled here, and the errors cover their luck too.\n", table.text());
}

std::string score_text(const CompareSettings& settings, const Comparison& result) {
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
             settings.reference.empty() ? "the test documents" : printable(settings.reference.label()));
}

std::string stability_text(const CompareSettings& settings, const Comparison& result) {
  if (result.stability.empty()) return "";
  const bool is_long = result.stability.size() > 15;
  TextTable table(2);
  table.add({"model", "against", "pairs", "similarity", "matched"});
  for (const Stability& pair : result.stability) {
    const ComparedModel& first = result.models[pair.first];
    const ComparedModel& second = result.models[pair.second];
    if (is_long && first.topics != second.topics && pair.first != result.best && pair.second != result.best)
      continue;
    table.add({first.file, second.file, std::to_string(pair.pairs), decimals_or_dash(pair.mean_similarity, 3),
               pair.pairs == 0 ? "-" : fmt::format("{:.0f}%", 100 * pair.share_matched)});
  }
  return fmt::format(
      "\n{}Topics are paired one to one.\nSimilarity is 0 for unrelated topics and 1 for equal ones; {} or "
      "more counts as matched.\n{}",
      table.text(), settings.match,
      is_long ? "Shown: models of equal K, and the best against each. --json has all.\n" : "");
}

Report compare_models(const CompareSettings& settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  std::vector<ModelFile> models;
  for (const Source& source : settings.models) models.push_back(open_topic_model(source, runtime));
  ranks.on_root([&] { require_one_vocabulary(models); });
  const topics::CompletionTest test(settings.test, settings.split, models[0], runtime);
  for (const ModelFile& model : models) {
    if (!settings.split.allows_seen) test.require_unseen_by(model);
  }
  std::vector<CorpusFile> reference;
  if (!settings.reference.empty())
    reference.push_back(open_corpus_for(models[0], settings.reference, runtime));
  std::vector<Source> inputs = settings.models;
  inputs.insert(inputs.end(), {settings.test, settings.split.heldout, settings.reference});
  std::optional<OutputFile> output;
  ranks.on_root([&] { claim_topic_table(settings.output, inputs, output); });

  const Comparison result = topics::compare_topics(models, test, reference.empty() ? test.files() : reference,
                                                   {.top = settings.top, .match = settings.match}, runtime);
  ranks.on_root([&] {
    if (output) write_comparison(result, *output);
  });
  if (!ranks.is_root()) return {};

  const std::string verdict = comparison_summary(result);
  Report report{
      {{"models", Json::array()},
       {"stability", Json::array()},
       {"best", result.models[result.best].file},
       {"smallest_as_good", result.models[result.settings[result.ranking.smallest_as_good].leader].file},
       {"settings", Json::array()},
       {"covers_seeds", result.ranking.covers_seeds},
       {"verdict", verdict},
       {"documents", result.documents},
       {"heldout_tokens", result.heldout_tokens}},
      fmt::format("{}{}{}\n{}\n", score_text(settings, result), pooled_text(result),
                  stability_text(settings, result), printable(verdict))};
  for (const ComparedModel& model : result.models) {
    report.json["models"].push_back({{"file", model.file},
                                     {"model", model.kind},
                                     {"topics", model.topics},
                                     {"topics_in_use", model.topics_in_use},
                                     {"heldout_log_likelihood", model.score},
                                     {"standard_error", model.score_error},
                                     {"difference", model.difference},
                                     {"difference_standard_error", model.difference_error},
                                     {"coherence", model.coherence},
                                     {"setting", model.setting}});
  }
  for (Index s = 0; s < std::ssize(result.settings); ++s) {
    const auto& [score, difference] = result.ranking.scores[s];
    report.json["settings"].push_back({{"seeds", result.settings[s].models.size()},
                                       {"heldout_log_likelihood", score.value},
                                       {"standard_error", score.standard_error},
                                       {"difference", difference.value},
                                       {"difference_standard_error", difference.standard_error}});
  }
  for (const Stability& pair : result.stability) {
    report.json["stability"].push_back({{"first", result.models[pair.first].file},
                                        {"second", result.models[pair.second].file},
                                        {"pairs", pair.pairs},
                                        {"mean_similarity", pair.mean_similarity},
                                        {"share_matched", pair.share_matched}});
  }
  return report;
}

}  // namespace

Command topics_compare_command() {
  return make_command("topics compare", "Compare models by held-out score, coherence and stability",
                      "model*.h5 --test held.h5", compare_models);
}

}  // namespace infogeo::drivers
