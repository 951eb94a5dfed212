// The map of topics by landmark scaling (de Silva and Tenenbaum, 2004), and each topic's neighbours.

#include <cmath>
#include <unordered_map>
#include <utility>

#include "engine/topics/detail/similarity.hpp"
#include "engine/topics/report/content.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/core/error.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/cpu_device.hpp"
#include "kernels/dense.hpp"

namespace infogeo::topics {
namespace {

/// The inner products that points at these distances have about their centre.
std::vector<double> centred_products(const std::vector<double>& distances, Index count) {
  std::vector<double> products(distances.size());
  std::vector<double> means(count);
  double mean = 0;
  for (Index i = 0; i < count * count; ++i) {
    products[i] = -distances[i] * distances[i] / 2;
    means[i / count] += products[i] / static_cast<double>(count);
  }
  for (const double row_mean : means) mean += row_mean / static_cast<double>(count);
  for (Index i = 0; i < count * count; ++i) products[i] += mean - means[i / count] - means[i % count];
  return products;
}

/// Classical multidimensional scaling of [count, count] distances.
PlaneMap map_to_plane(const std::vector<double>& distances, Index count, Device& device) {
  PlaneMap map{std::vector<std::array<double, 2>>(count)};
  if (count < 2) return map;
  const Buffer<double> matrix(device, centred_products(distances, count));
  const Buffer<double> spectrum(device, count);
  const Buffer<int> status(device, 1);
  device.dense<double>().eigh({matrix.view().data, count, count}, true, spectrum.view().data,
                              status.view().data);
  if (status.to_host()[0] != 0) throw Error("the eigenvalues for the map of topics did not converge");

  std::vector<double> values = spectrum.to_host();
  double all = 0;
  for (double& value : values) {
    if (value < 1e-10) value = 0;  // rounding, or curvature that no plane can show
    all += value;
  }
  std::vector<double> vector(count);
  for (Index axis = 0; axis < 2; ++axis) {
    const Index row = count - 1 - axis;
    device.read(vector.data(), matrix.matrix(count)[row], count * sizeof(double));
    // An eigenvector's sign is arbitrary, so the first point fixes it.
    const double length = std::copysign(std::sqrt(values[row]), vector[0]);
    for (Index i = 0; i < count; ++i) map.points[i][axis] = length * vector[i];
  }
  if (all > 0) map.share_shown = (values[count - 1] + values[count - 2]) / all;
  return map;
}

struct Landmarks {
  std::vector<Index> places;  // rising
  Index topics;
  std::vector<double> distances;  // [landmarks, topics]

  Index size() const { return std::ssize(places); }
  double distance(Index landmark, Index topic) const { return distances[landmark * topics + topic]; }
};

/// Topics come by size, so evenly spaced ones are of all sizes.
Landmarks measure_landmarks(const UsedTopics& topics, Device& device) {
  const Index count = std::min(topics.size(), most_landmarks);
  Landmarks landmarks{{}, topics.size(), {}};
  for (Index i = 0; i < count; ++i) landmarks.places.push_back(i * topics.size() / count);
  landmarks.distances = count == topics.size()
                            ? bhattacharyya_coefficients(topics, topics, device)
                            : bhattacharyya_coefficients(topics.subset(landmarks.places), topics, device);
  for (double& value : landmarks.distances) value = distance_at(value);
  for (Index i = 0; i < count; ++i) landmarks.distances[i * topics.size() + landmarks.places[i]] = 0;
  return landmarks;
}

/// The landmarks get their classical map, and every topic the point that its distances from them imply.
PlaneMap map_by(const Landmarks& landmarks, Device& device) {
  const Index count = landmarks.size();
  std::vector<double> among;
  for (Index i = 0; i < count; ++i) {
    for (const Index place : landmarks.places) among.push_back(landmarks.distance(i, place));
  }
  PlaneMap own = map_to_plane(among, count, device);
  if (count == landmarks.topics) return own;

  PlaneMap map{std::vector<std::array<double, 2>>(landmarks.topics), own.share_shown};
  for (Index axis = 0; axis < 2; ++axis) {
    double eigenvalue = 0;
    for (const auto& point : own.points) eigenvalue += point[axis] * point[axis];
    for (Index i = 0; i < count && eigenvalue > 0; ++i) {
      double mean = 0;
      for (Index j = 0; j < count; ++j)
        mean += std::pow(among[i * count + j], 2) / static_cast<double>(count);
      const double weight = own.points[i][axis] / (2 * eigenvalue);
      for (Index t = 0; t < landmarks.topics; ++t)
        map.points[t][axis] += weight * (mean - std::pow(landmarks.distance(i, t), 2));
    }
  }
  return map;
}

/// For each topic, those that its top words alone make most similar to it. The scores are left at 0.
std::vector<std::vector<Neighbour>> candidates_by_words(const PageWords& words) {
  constexpr Index topics_of_a_word = 256;  // or a word that all topics show would make this quadratic
  constexpr Index candidates = 16;
  const Index count = std::ssize(words.of_topic);
  std::unordered_map<std::int32_t, BestFew<TopicOfWord>> users;
  for (Index t = 0; t < count; ++t) {
    for (const auto& [word, probability] : words.of_topic[t])
      users.try_emplace(word, topics_of_a_word).first->second.offer({std::sqrt(probability), t});
  }
  std::vector<std::vector<Neighbour>> found(count);
  std::vector<double> similarities(count);
  std::vector<Index> met;
  for (Index t = 0; t < count; ++t) {
    for (const auto& [word, probability] : words.of_topic[t]) {
      for (const auto& [root, other] : users.at(word).items()) {
        if (other == t) continue;
        if (similarities[other] == 0) met.push_back(other);
        similarities[other] += std::sqrt(probability) * root;
      }
    }
    BestFew<Neighbour> best(candidates);
    for (const Index other : std::exchange(met, {}))
      best.offer({std::exchange(similarities[other], 0), other});
    for (const Neighbour& one : best.items()) found[t].push_back({0, one.topic});
  }
  return found;
}

/// Adds the Bhattacharyya coefficient of each pair to its score.
void measure_pairs(const UsedTopics& topics, std::vector<std::vector<Neighbour>>& pairs, int threads) {
  for (const Range words : topics.blocks()) {
    const std::vector<double> rows = topics.probabilities(words);
    const Index length = words.size();
    std::vector<float> roots(rows.size());  // [topics, words]
    parallel_for(threads, topics.size(), 16, [&](Index first, Index last, int /*thread*/) {
      for (Index v = 0; v < length; ++v) {
        for (Index t = first; t < last; ++t)
          roots[t * length + v] = std::sqrt(static_cast<float>(rows[v * topics.size() + t]));
      }
    });
    parallel_for(threads, topics.size(), 16, [&](Index first, Index last, int /*thread*/) {
      for (Index t = first; t < last; ++t) {
        for (Neighbour& other : pairs[t]) {
          const float* a = &roots[t * length];
          const float* b = &roots[other.topic * length];
          double sum = 0;
#pragma omp simd reduction(+ : sum)
          for (Index v = 0; v < length; ++v) sum += static_cast<double>(a[v]) * b[v];
          other.score += sum;
        }
      }
    });
  }
}

}  // namespace

// On the CPU, so that a topic model's report needs none of NVIDIA's libraries.
TopicLayout lay_out_topics(const UsedTopics& topics, const PageWords& words, int threads) {
  const std::unique_ptr<Device> device = cpu::open_device(threads);
  const Landmarks landmarks = measure_landmarks(topics, *device);
  TopicLayout layout{map_by(landmarks, *device), std::vector<std::vector<Neighbour>>(topics.size())};
  if (landmarks.size() < topics.size()) {
    layout.neighbours = candidates_by_words(words);
    measure_pairs(topics, layout.neighbours, threads);
  }
  const Similarity similarity({&topics, 1});
  for (Index t = 0; t < topics.size(); ++t) {
    BestFew<Neighbour> closest(shown_neighbours);
    const auto offer = [&](Index other, double coefficient) {
      closest.offer({similarity.of({0, t}, {0, other}, coefficient), other});
    };
    for (Index i = 0; i < landmarks.size(); ++i) {
      if (landmarks.places[i] != t) offer(landmarks.places[i], std::cos(landmarks.distance(i, t) / 2));
    }
    for (const auto& [coefficient, other] : layout.neighbours[t]) {
      if (!std::ranges::binary_search(landmarks.places, other)) offer(other, coefficient);
    }
    layout.neighbours[t] = closest.items();
  }
  return layout;
}

}  // namespace infogeo::topics
