#pragma once

#include "kernels/core/buffer.hpp"
#include "kernels/matrices.hpp"
#include "kernels/shapes.hpp"

namespace infogeo::geometry {

/// A warp's search takes memory and time in the square of this.
constexpr Index most_warped_points = 4096;

/// The elastic matching kernel, with its grid on the device.
template <class Real>
class WarpSearch {
 public:
  /// `form` has all but its pairs, its grid and its outputs.
  WarpSearch(Device& device, Index sides, const ElasticPairs<Real>& form)
      : kernels_(device.matrices<Real>().shapes()),
        lists_(static_cast<int>(sides)),
        steps_(device, lists_.steps),
        pieces_(device, lists_.pieces),
        matches_(device),
        form_(form) {
    form_.grid = lists_.grid;
    form_.grid.steps = steps_.view().data;
    form_.grid.pieces = pieces_.view().data;
  }

  Index match_size() const { return form_.grid.n + 1 + Index{form_.dimensions} * form_.dimensions; }

  void measure(const Pairs<Real>& pairs, Real* distances) { run(pairs, distances, {}); }
  /// `distances` may be null.
  std::vector<double> match(const Pairs<Real>& pairs, Real* distances) {
    run(pairs, distances, {matches_.resize(pairs.count * match_size()).data, match_size()});
    return matches_.to_host();
  }

 private:
  void run(const Pairs<Real>& pairs, Real* distances, Rows<double> matches) {
    ElasticPairs<Real> work = form_;
    work.pairs = pairs;
    work.distances = distances;
    work.matches = matches;
    kernels_.match(work);
  }

  ShapeKernels<Real>& kernels_;
  WarpLists lists_;
  Buffer<WarpStep> steps_;
  Buffer<WarpPiece> pieces_;
  Buffer<double> matches_;
  ElasticPairs<Real> form_;
};

}  // namespace infogeo::geometry
