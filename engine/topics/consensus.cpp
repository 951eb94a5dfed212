#include "engine/topics/consensus.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "engine/topics/compare.hpp"
#include "engine/topics/detail/corpus_survey.hpp"
#include "engine/topics/detail/similarity.hpp"
#include "engine/topics/detail/topic_table.hpp"

namespace infogeo::topics {
namespace {

constexpr int most_alignment_rounds = 10;

/// Writes a model's /lambda, a block of words at a time.
class LambdaWriter {
 public:
  LambdaWriter(Hdf5File& file, const std::string& group, Index topics, Index terms, Index block)
      : topics_(topics),
        dataset_(file.create_dataset(group + "/lambda", Element::float32, {topics, terms},
                                     {std::clamp<Index>((1 << 18) / block, 1, topics), block})) {}

  /// `values` is [topics, words].
  void write(Range words, const std::vector<float>& values) {
    dataset_.write({0, words.first}, {topics_, words.size()}, values.data());
  }

 private:
  Index topics_;
  Dataset dataset_;
};

}  // namespace

Consensus::Consensus(std::span<const ModelFile> runs, Device& device)
    : runs_(runs), rows_(runs.size(), std::vector<Index>(topics())) {
  const std::vector<UsedTopics> used(runs.begin(), runs.end());
  const Similarity measure(used);
  const Index count = topics();
  const std::vector<Index> seeds = runs[0].seeds().sizes(count);
  for (Index t = 0; t < count; ++t) {
    if (seeds[t] == 0) unseeded_.push_back(t);
  }
  std::vector shares(runs.size(), std::vector<double>(count));
  for (Index a = 0; a < this->runs(); ++a) {
    for (Index t = 0; t < count; ++t) shares[a][used[a].ids()[t]] = used[a].shares()[t];
    for (Index b = 0; b < a; ++b) {
      const std::vector<double> by_size = measure.table(a, b, device);
      std::vector<float>& table = tables_.emplace_back(by_size.size());
      for (Index i = 0; i < count * count; ++i)
        table[used[a].ids()[i / count] * count + used[b].ids()[i % count]] = static_cast<float>(by_size[i]);
    }
    std::iota(rows_[a].begin(), rows_[a].end(), 0);
    if (a > 0) align(a, a);
  }
  // Each run's best order, given the others', raises the summed similarity of all versions.
  bool has_moved = this->runs() > 2;
  for (int round = 0; has_moved && round < most_alignment_rounds; ++round) {
    has_moved = false;
    for (Index run = 0; run < this->runs(); ++run) has_moved = align(run, this->runs()) || has_moved;
  }
  sort_by_share(shares);
}

double Consensus::similarity(Index a, Index i, Index b, Index j) const {
  if (a < b) {
    std::swap(a, b);
    std::swap(i, j);
  }
  return tables_[a * (a - 1) / 2 + b][i * topics() + j];
}

bool Consensus::align(Index run, Index aligned) {
  const Index free = std::ssize(unseeded_);
  std::vector<double> gains(free * free);
  for (Index other = 0; other < aligned; ++other) {
    for (Index cell = 0; other != run && cell < free * free; ++cell) {
      gains[cell] += gain_of_pairing(
          similarity(other, rows_[other][unseeded_[cell / free]], run, unseeded_[cell % free]));
    }
  }
  bool has_moved = false;
  const std::vector<Index> partners = best_assignment({gains.data(), {free, free}});
  for (Index t = 0; t < free; ++t) {
    const Index row = unseeded_[partners[t]];
    has_moved = std::exchange(rows_[run][unseeded_[t]], row) != row || has_moved;
  }
  return has_moved;
}

void Consensus::sort_by_share(const std::vector<std::vector<double>>& shares) {
  std::vector<std::pair<double, Index>> order;  // minus the share, and the topic
  for (const Index t : unseeded_) {
    order.emplace_back(0, t);
    for (Index run = 0; run < runs(); ++run) order.back().first -= shares[run][rows_[run][t]];
  }
  std::ranges::sort(order);
  for (std::vector<Index>& rows : rows_) {
    const std::vector<Index> before = rows;
    for (std::size_t i = 0; i < order.size(); ++i) rows[unseeded_[i]] = before[order[i].second];
  }
}

double Consensus::mean_agreement(Index topic) const {
  double sum = 0;
  for (Index a = 0; a < runs(); ++a) {
    for (Index b = 0; b < a; ++b) sum += agreement(topic, a, b);
  }
  return sum / static_cast<double>(tables_.size());
}

double Consensus::high_similarity() const {
  std::vector<double> values;
  for (const Index t : unseeded_) values.push_back(mean_agreement(t));
  if (values.empty()) return 0;
  std::ranges::sort(values);
  return values[ceil_div(95 * std::ssize(values), Index{100}) - 1];
}

std::vector<double> Consensus::bars(double least, const Consensus* shuffled) const {
  std::vector<double> bars(topics(),
                           shuffled != nullptr ? std::max(least, shuffled->high_similarity()) : least);
  // Seed words make a topic recur in any text.
  for (Index t = 0; shuffled != nullptr && t < topics(); ++t) {
    if (!std::ranges::binary_search(unseeded_, t)) bars[t] = std::max(bars[t], shuffled->mean_agreement(t));
  }
  return bars;
}

std::vector<TopicStability> Consensus::stability(std::span<const double> bars) const {
  std::vector<TopicStability> all;
  const Index pairs = std::ssize(tables_);
  for (Index t = 0; t < topics(); ++t) {
    Index matches = 0;
    for (Index a = 0; a < runs(); ++a) {
      for (Index b = 0; b < a; ++b) matches += agreement(t, a, b) > bars[t] ? 1 : 0;
    }
    all.push_back(
        {mean_agreement(t), static_cast<double>(matches) / static_cast<double>(pairs), 2 * matches >= pairs});
  }
  return all;
}

std::vector<float> Consensus::weights(std::span<const double> bars) const {
  std::vector<float> weights(runs() * topics());
  for (Index t = 0; t < topics(); ++t) {
    std::vector<double> sums(runs());
    for (Index a = 0; a < runs(); ++a) {
      for (Index b = 0; b < runs(); ++b) sums[a] += a == b ? 0 : agreement(t, a, b);
    }
    const Index central = std::ranges::max_element(sums) - sums.begin();
    std::vector<Index> matching;
    for (Index run = 0; run < runs(); ++run) {
      if (run == central || agreement(t, central, run) > bars[t]) matching.push_back(run);
    }
    for (const Index run : matching) weights[run * topics() + t] = 1 / static_cast<float>(matching.size());
  }
  return weights;
}

void Consensus::write(std::span<const double> bars, Hdf5File& file) const {
  const Index count = topics();
  const Index terms = runs_[0].terms();
  const std::vector<float> weight = weights(bars);
  const std::vector<Range> blocks = word_blocks(terms, count);

  std::vector<double> alpha(count);
  std::vector<float> eta(terms);
  std::vector<std::vector<float>> etas;
  std::vector<LambdaWriter> members;
  file.set_attributes({{"count", runs()}}, "/members");
  for (Index run = 0; run < runs(); ++run) {
    const std::string group = fmt::format("/members/{}", run);
    const std::vector<float> by_row = runs_[run].alpha();
    std::vector<double> by_topic;
    for (Index t = 0; t < count; ++t) {
      by_topic.push_back(by_row[rows_[run][t]]);
      alpha[t] += weight[run * count + t] * by_topic[t];
    }
    etas.push_back(runs_[run].eta());
    for (Index v = 0; v < terms; ++v) eta[v] += etas[run][v] / static_cast<float>(runs());
    file.set_attributes({{"seed", runs_[run].file().attribute<Index>("seed")}}, group);
    file.write(group + "/alpha", by_topic);
    file.write(group + "/eta", etas[run]);
    members.emplace_back(file, group, count, terms, blocks[0].size());
  }
  file.write("/alpha", alpha);
  file.write("/eta", eta);

  LambdaWriter lambda(file, "", count, terms, blocks[0].size());
  std::vector<float> rows;
  for (const Range words : blocks) {
    std::vector<float> mean(count * words.size());
    std::vector<float> version(mean.size());
    for (Index run = 0; run < runs(); ++run) {
      runs_[run].read_lambda(words, rows);
      for (Index t = 0; t < count; ++t) {
        for (Index v = 0, cell = t * words.size(); v < words.size(); ++v, ++cell) {
          version[cell] = rows[v * count + rows_[run][t]];
          // The runs' counts are averaged, and all topics get one prior.
          const float counted = std::max(version[cell] - etas[run][words.first + v], 0.0F);
          mean[cell] += weight[run * count + t] * (counted + eta[words.first + v]);
        }
      }
      members[run].write(words, version);
    }
    lambda.write(words, mean);
  }

  const Hdf5File& first = runs_[0].file();
  Attributes attributes = first.attributes();
  for (const char* name : {"format", "format_version", "program_version", "seed"}) attributes.erase(name);
  attributes["consensus_of"] = runs();
  file.set_attributes(attributes);
  file.write_strings("/vocabulary", runs_[0].vocabulary());
  file.set_attributes(first.attributes("/corpus"), "/corpus");
  CorpusSketch::read(first).write(file);
  runs_[0].seeds().write(file);
}

}  // namespace infogeo::topics
