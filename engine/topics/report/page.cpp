#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/topics/report/content.hpp"

namespace infogeo::topics {
namespace {

using nlohmann::json;

/// page.html with its style and scripts inside; embed.cmake makes it.
constexpr std::string_view page_template =
#include "report_page.inc"
    ;

/// More digits would only make the page larger.
double rounded(double value, int digits = 6) {
  return std::strtod(fmt::format("{:.{}g}", value, digits).c_str(), nullptr);
}

/// A page is passed around, so it names no folders.
std::string without_folder(const std::string& label) { return label.substr(label.rfind('/') + 1); }

json model_json(const ModelFile& model) {
  json about = {{"file", without_folder(model.file().name())},
                {"topics", model.topics()},
                {"terms", model.terms()},
                {"members", model.members()}};
  const Attributes attributes = model.file().attributes();
  for (const char* key : {"model", "steps_done", "seed", "complete"}) {
    if (const auto found = attributes.find(key); found != attributes.end())
      about[key] = std::visit([](const auto& held) { return json(held); }, found->second);
  }
  return about;
}

/// Columns, which are far smaller than an object for each word. `topics` alternates topics and thousandths.
json words_json(const std::vector<PageWord>& words, const std::vector<std::string>& vocabulary) {
  json texts = json::array();
  json probabilities = json::array();
  json topics = json::array();
  for (const PageWord& word : words) {
    texts.push_back(vocabulary[word.word]);
    probabilities.push_back(rounded(word.probability));
    json& shares = topics.emplace_back(json::array());
    for (const TopicOfWord& one : word.topics) {
      shares.push_back(one.topic);
      shares.push_back(std::lround(1000 * one.score));
    }
  }
  return {
      {"text", std::move(texts)}, {"probability", std::move(probabilities)}, {"topics", std::move(topics)}};
}

json neighbours_json(const std::vector<Neighbour>& closest) {
  json list = json::array();
  for (const Neighbour& one : closest)
    list.push_back({{"topic", one.topic}, {"similarity", rounded(one.score)}});
  return list;
}

json topic_json(const UsedTopics& topics, Index t, const PageContent& content) {
  const std::vector<PageWord>& searchable = content.words.searchable;
  json words = json::array();
  for (const auto& [word, probability] : content.words.of_topic[t]) {
    const Index place = std::ranges::lower_bound(searchable, word, {}, &PageWord::word) - searchable.begin();
    words.push_back({place, rounded(probability)});
  }
  json topic = {{"id", topics.ids()[t]},
                {"share", rounded(topics.shares()[t])},
                {"weight", rounded(topics.weights()[t])},
                {"x", rounded(content.layout.map.points[t][0])},
                {"y", rounded(content.layout.map.points[t][1])},
                {"exclusivity", rounded(content.exclusivity[t])},
                {"words", std::move(words)},
                {"neighbours", neighbours_json(content.layout.neighbours[t])}};
  if (content.sweep) {
    const TopicStability& stability = content.sweep->stability[topics.ids()[t]];
    topic["stability"] = {{"similarity", rounded(stability.similarity)},
                          {"recurrence", rounded(stability.recurrence)},
                          {"isStable", stability.is_stable}};
  }
  if (content.corpus.empty()) return topic;
  topic["coherence"] = rounded(content.coherence[t]);
  topic["documents"] = json::array();
  for (const TopDocument& document : content.top_documents.of_topic[topics.ids()[t]]) {
    topic["documents"].push_back({{"row", document.row},
                                  {"name", content.top_documents.names.at(document.row)},
                                  {"proportion", rounded(document.score, 4)},
                                  {"tokens", document.tokens}});
    if (const auto& snippets = content.top_documents.snippets; !snippets.empty())
      topic["documents"].back()["snippet"] = snippets.at(document.row);
  }
  return topic;
}

json curve_json(const Curve& curve) {
  json points = json::array();
  for (const auto& [step, score] : curve.points) points.push_back({rounded(step, 9), rounded(score)});
  return {{"points", points}, {"rowsPerPoint", curve.rows_per_point}};
}

json sweep_json(const SweepRecord& sweep) {
  json points = json::array();
  for (const SweepPoint& point : sweep.points) {
    points.push_back({{"topics", point.topics},
                      {"score", rounded(point.score)},
                      {"scoreError", rounded(point.score_error)},
                      {"differenceError", rounded(point.difference_error)},
                      {"coherence", rounded(point.coherence)},
                      {"shareStable", rounded(point.share_stable)}});
  }
  return {{"points", std::move(points)}, {"chance", rounded(sweep.chance)}};
}

json effects_json(const Effects& effects, const UsedTopics& topics) {
  // The page has the topics by size, and `effects` by number.
  const auto in_page_order = [&](const std::vector<Interval>& intervals) {
    json list = json::array();
    for (const Index id : topics.ids()) {
      const Interval& one = intervals[std::ranges::lower_bound(effects.topics, id) - effects.topics.begin()];
      list.push_back({rounded(one.estimate, 4), rounded(one.lower, 4), rounded(one.upper, 4)});
    }
    return list;
  };
  json columns = json::array();
  for (const ColumnEffects& column : effects.columns) {
    json terms = json::array();
    for (const EffectTerm& term : column.terms)
      terms.push_back(
          {{"name", term.name}, {"meaning", term.meaning}, {"effects", in_page_order(term.effects)}});
    json levels = json::array();
    for (const EffectLevel& level : column.levels) {
      levels.push_back({{"name", level.name},
                        {"position", level.position},
                        {"documents", level.documents},
                        {"prevalence", in_page_order(level.prevalence)}});
    }
    columns.push_back({{"name", column.name},
                       {"kind", name_of(column.kind)},
                       {"terms", std::move(terms)},
                       {"levels", std::move(levels)}});
  }
  return {{"columns", std::move(columns)},
          {"documents", effects.documents},
          {"missing", effects.missing_documents},
          {"seeds", effects.seeds}};
}

}  // namespace

std::string render_page(const ModelFile& model, const UsedTopics& topics, const PageContent& content) {
  json data = {{"model", model_json(model)},
               {"corpus", nullptr},
               {"shownWords", shown_words},
               {"sliderSteps", slider_steps},
               {"coherenceWords", std::min(coherence_words, model.terms())},
               {"mapShare", rounded(content.layout.map.share_shown)},
               {"landmarks", std::min(most_landmarks, topics.size())},
               {"training", curve_json(content.training)},
               {"validation", curve_json(content.validation)},
               {"topics", json::array()}};
  data["words"] = words_json(content.words.searchable, model.vocabulary());
  if (content.sweep) data["sweep"] = sweep_json(*content.sweep);
  if (!content.effects.columns.empty()) data["effects"] = effects_json(content.effects, topics);
  if (!content.corpus.empty())
    data["corpus"] = {{"file", without_folder(content.corpus)}, {"documents", content.documents}};
  for (Index t = 0; t < topics.size(); ++t) data["topics"].push_back(topic_json(topics, t, content));

  constexpr std::string_view slot = "\"DATA\"";
  const std::size_t split = page_template.find(slot);
  std::string page(page_template.substr(0, split));
  // As ASCII with no '<', the data cannot end its element or open a comment, whatever the words are.
  for (const char character : data.dump(-1, ' ', true, json::error_handler_t::replace)) {
    if (character == '<') {
      page += "\\u003c";
    } else {
      page += character;
    }
  }
  return page.append(page_template.substr(split + slot.size()));
}

}  // namespace infogeo::topics
