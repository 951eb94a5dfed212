#pragma once

#include "engine/networks/detail/state.hpp"
#include "engine/networks/detail/tangent_source.hpp"
#include "kernels/matrices.hpp"
#include "kernels/networks.hpp"

namespace infogeo::networks {

/// Some examples' tangent planes on a device. Each row has an example's tangents, if any, and then its point.
class Planes {
 public:
  /// `tangents` may be null. All must outlive it.
  Planes(const ExampleSource& source, const TangentSource* tangents, const Encoding& encoding,
         Device& device);

  void load(Range examples);

  Range examples() const { return examples_; }
  Index count() const { return tangents_ != nullptr ? tangents_->count() : 0; }
  Block<float> rows() const { return {memory_.view().data, examples_.size(), (count() + 1) * width_}; }
  Block<float> points() const { return rows().some_columns(count() * width_, width_); }
  /// The points again, since a search by products loses half of the digits.
  Block<double> exact_points() const { return {exact_.view().data, examples_.size(), width_, width_ + 1}; }

 private:
  const ExampleSource& source_;
  const TangentSource* tangents_;
  const Encoding& encoding_;
  Device& device_;
  Index width_;
  Range examples_;
  Buffer<float> memory_;
  Buffer<double> exact_;
};

struct Candidate {
  double distance = 0;
  Index example = 0;

  auto operator<=>(const Candidate&) const = default;
};

/// Searches the planes that the ranks hold between them.
class PlaneSearch {
 public:
  PlaneSearch(const Planes& mine, Runtime& runtime);

  /// For each query, the `kept` planes whose points are nearest, by the distance of the planes. Every rank
  /// has the same queries, and gets the same result. Collective.
  std::vector<Candidate> nearest(const Planes& queries, Index kept);

 private:
  std::vector<Candidate> nearest_points(Block<const double> queries, Index kept);
  /// Those of this rank's candidates, and zeros for the others.
  std::vector<float> plane_distances(const Planes& queries, const std::vector<Candidate>& candidates);

  const Planes& mine_;
  Runtime& runtime_;
  NetworkKernels<float>& kernels_;
  Buffer<double> squared_lengths_;
  Buffer<Status> all_fine_;
  Upload<std::int32_t> upload_;
  Buffer<std::int64_t> indices_;
  Buffer<double> best_;
  Buffer<double> tile_;
  Buffer<float> distances_;
  Buffer<float> products_;
  Buffer<float> scratch_;
};

}  // namespace infogeo::networks
