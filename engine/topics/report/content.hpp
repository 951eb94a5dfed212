#pragma once

// What a report shows. Topics are counted as `UsedTopics` counts them, unless a comment says otherwise.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/topics/detail/used_topics.hpp"
#include "engine/topics/effects.hpp"
#include "engine/topics/sweep_record.hpp"

namespace infogeo::topics {

constexpr Index shown_words = 20;
constexpr Index slider_steps = 20;
constexpr Index coherence_words = 10;
constexpr Index most_searchable_words = 100000;
constexpr Index shown_documents = 10;
constexpr Index most_curve_points = 400;
constexpr Index shown_neighbours = 4;
constexpr Index most_landmarks = 1024;

struct TopicOfWord {
  double score;  // p(topic | word)
  Index topic;
};

struct PageWord {
  std::int32_t word;
  double probability;
  std::vector<TopicOfWord> topics;  // the few that use it most
};

struct PageWords {
  /// The most frequent words, and all that a topic shows, by rising id.
  std::vector<PageWord> searchable;
  /// For each topic, p(word | topic) of every word that some position of the slider shows.
  std::vector<std::map<std::int32_t, double>> of_topic;
  /// [topics, coherence_words], or fewer if the vocabulary is smaller.
  std::vector<std::int32_t> most_probable;
};

struct Neighbour {
  double score;  // their `Similarity`
  Index topic;
};

struct PlaneMap {
  std::vector<std::array<double, 2>> points;
  double share_shown = 1;  // the two axes' share of the positive eigenvalues
};

struct TopicLayout {
  PlaneMap map;
  std::vector<std::vector<Neighbour>> neighbours;
};

/// Up to `most_landmarks` topics, all pairs are measured. Beyond, time and memory grow linearly.
TopicLayout lay_out_topics(const UsedTopics& topics, const PageWords& words, int threads);

struct TopDocument {
  double score;  // the topic's proportion in it
  Index row;
  Index tokens;
};

struct TopDocuments {
  std::vector<std::vector<TopDocument>> of_topic;  // for every row of the model
  std::map<Index, std::string> names;              // by row: the title, else the id, else empty
  std::map<Index, std::string> snippets;           // by row, and only if they were asked for
};

struct Curve {
  std::vector<std::array<double, 2>> points;  // step, and log likelihood per word
  Index rows_per_point = 1;                   // a long curve is thinned by taking means
};

struct PageContent {
  PageWords words;
  TopicLayout layout;
  std::vector<double> exclusivity;
  std::optional<SweepRecord> sweep;  // of a consensus model
  Curve training;
  Curve validation;  // empty if the model has none
  // The rest is empty without a corpus.
  std::string corpus;
  Index documents = 0;
  std::vector<double> coherence;
  TopDocuments top_documents;
  Effects effects;  // without columns, unless some were asked for
};

std::string render_page(const ModelFile& model, const UsedTopics& topics, const PageContent& content);

}  // namespace infogeo::topics
