#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/io/hdf5.hpp"
#include "engine/runtime/ranks.hpp"
#include "engine/topics/seeds.hpp"

namespace infogeo::topics {

constexpr FileFormat model_format{"infogeo-topic-model", 1, "a topic model"};

/// The least prior of an HDP's topic. Those that it has retired have just that, and come last.
constexpr double retired_alpha = 1e-12;

/// Reads a topic model, and checks what it reads.
class ModelFile {
 public:
  explicit ModelFile(const Source& source);

  /// The runs that a consensus model pools; 0 for any other model.
  Index members() const;
  /// One of those runs as a model of its own. Its topic k is that run's version of topic k.
  ModelFile member(Index number) const;

  const Hdf5File& file() const { return *file_; }
  Index topics() const { return lambda_.shape()[0]; }
  Index terms() const { return lambda_.shape()[1]; }
  bool is_sampled() const { return file_->attributes()["method"] == Value("gibbs"); }
  std::vector<std::string> vocabulary() const;
  std::vector<float> alpha() const;
  /// The part of each word's lambda that is prior.
  std::vector<float> eta() const;
  /// The seed words, whose prior counts are part of lambda too.
  Seeds seeds() const { return Seeds::read(*file_); }
  /// False for the topics that an HDP has left unused.
  std::vector<bool> in_use() const;

  /// lambda[:, words], transposed to [words, K].
  void read_lambda(Range words, std::vector<float>& rows) const;

  /// Hands all of lambda over, a block of words at a time.
  void for_each_block(const std::function<void(Range words, const std::vector<float>& rows)>& take) const;

  /// Throws, naming the first difference, unless the ids of `corpus_name` mean the same words.
  void require_vocabulary(const std::vector<std::string>& words, const std::string& corpus_name) const;

 private:
  ModelFile(std::shared_ptr<const Hdf5File> file, std::string group);

  std::shared_ptr<const Hdf5File> file_;
  std::string group_;  // of the topics and their priors; empty but for a member
  Dataset lambda_;
};

/// Throws, naming the first difference, unless the corpus `name` has the `expected` words of the file
/// `owner`.
void require_vocabulary(const std::vector<std::string>& words, const std::string& name,
                        const std::vector<std::string>& expected, const std::string& owner);

struct TopicSummary {
  Index topic = 0;
  double share = 0;  // of the corpus's tokens
  std::vector<std::string> words;
  std::vector<double> probabilities;
  bool in_use = true;
  double tokens = 0;
};

/// Each topic's `top` most probable words, the largest topic first.
std::vector<TopicSummary> summarise_topics(const ModelFile& model, Index top);

}  // namespace infogeo::topics
