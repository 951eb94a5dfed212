#pragma once

// Topic models and corpora whose every number a test chooses.

#include "engine/topics/model_file.hpp"
#include "tests/support/program.hpp"

namespace infogeo::test {

/// w0, w1, ...
inline std::vector<std::string> numbered_words(Index count) {
  std::vector<std::string> words;
  for (Index v = 0; v < count; ++v) words.push_back("w" + std::to_string(v));
  return words;
}

struct MadeModel {
  explicit MadeModel(reference::Matrix topics) : lambda(std::move(topics)) {}

  reference::Matrix lambda;
  std::vector<std::string> vocabulary = numbered_words(std::ssize(lambda[0]));
  std::vector<std::int32_t> in_use;  // if given, the model is an HDP
  std::vector<double> trace;
  std::vector<double> validation;

  void save(const std::string& path) const {
    std::vector<float> cells;
    for (const reference::Vector& topic : lambda) cells.insert(cells.end(), topic.begin(), topic.end());
    Hdf5File file = Hdf5File::create(path, path, topics::model_format);
    file.write("/lambda", cells, {std::ssize(lambda), std::ssize(vocabulary)});
    file.write("/alpha", std::vector(lambda.size(), 0.1F));
    file.write_strings("/vocabulary", vocabulary);
    file.write("/trace", trace, {std::ssize(trace) / 4, 4});
    if (!in_use.empty()) file.write("/in_use", in_use);
    if (!validation.empty()) file.write("/validation", validation, {std::ssize(validation) / 3, 3});
    file.set_attributes({{"model", in_use.empty() ? "lda" : "hdp"},
                         {"eta", 1e-9},
                         {"word_weights", "posterior-mean"},
                         {"complete", true},
                         {"stop_reason", "epochs"}});
    file.close();
  }
};

/// Imports LDA-C text with `numbered_words` as its vocabulary.
inline void make_corpus(const std::string& path, const std::string& counts, Index terms) {
  std::string words;
  for (const std::string& word : numbered_words(terms)) words += word + "\n";
  write_file("made.ldac", counts);
  write_file("made.txt", words);
  succeed("infogeo corpus import made.ldac --vocabulary made.txt -o " + path);
}

}  // namespace infogeo::test
