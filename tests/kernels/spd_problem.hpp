#pragma once

#include <string>
#include <vector>

#include "kernels/core/buffer.hpp"
#include "kernels/matrices.hpp"
#include "kernels/matrices/planted.hpp"

namespace infogeo::test {

/// A kind of SPD matrix that some method gets wrong.
struct SpdFamily {
  enum Form { spread, repeated, clustered, near_identity, close_pair, graded };

  std::string name;
  Form form = spread;
  double condition = 10;
  double scale = 1;

  /// The families that a precision can hold.
  static std::vector<SpdFamily> all(bool single);

  /// A and B, end to end.
  std::vector<double> draw_pair(int n, Index item, bool single) const;
  /// Of a relative error: 1e-15 times the condition and at least 1e-12 in double precision.
  double allowance(double epsilon) const { return std::max(1000.0, condition) * 4.5 * epsilon; }
};

template <class Real>
struct Decomposed {
  std::vector<Real> matrices;
  std::vector<Real> vectors;
  std::vector<Real> values;
  std::vector<Status> statuses;
  std::vector<Real> distances;
};

/// Runs a device's SpdKernels on arrays of the host.
template <class Real>
class SpdRunner {
 public:
  SpdRunner(Device& device, int n)
      : device_(device), kernels_(device.matrices<Real>()), n_(n), size_(n * n) {}

  Decomposed<Real> decompose(const std::vector<Real>& matrices, SpectralFunction function) const {
    const Buffer<Real> in(device_, matrices);
    const Results out(device_, count(matrices), n_);
    kernels_.decompose(input(in, out), function, out.spectrum);
    return out.to_host();
  }

  /// The records come as `matrices`.
  Decomposed<Real> factor(const std::vector<Real>& matrices) const {
    const Buffer<Real> in(device_, matrices);
    const Results out(device_, count(matrices), n_);
    const Buffer<Real> records(device_, Factored::parts * std::ssize(matrices));
    kernels_.factor(input(in, out), {records.view().data, Factored::parts * size_});
    return {.matrices = records.to_host(), .statuses = out.statuses.to_host()};
  }

  enum class Pairing { relate, distances_alone, align };

  /// Row by row, or all with all.
  Decomposed<Real> pair(Pairing what, const std::vector<Real>& a, const std::vector<Real>& b,
                        bool all = false) const {
    const Buffer<Real> first(device_, what == Pairing::align ? root(a) : factor(a).matrices);
    const Buffer<Real> second(device_, what == Pairing::align ? root(b) : factor(b).matrices);
    const Index stride = first.view().size() / count(a);
    const Pairs<Real> pairs{{first.view().data, stride},
                            {second.view().data, stride},
                            count(a) * (all ? count(b) : 1),
                            all ? count(b) : 0};
    const Results out(device_, pairs.count, n_);
    if (what == Pairing::align) {
      kernels_.align(pairs, n_, out.spectrum.matrix, out.distances.view().data);
    } else {
      kernels_.relate(pairs, n_, what == Pairing::relate ? out.spectrum : Spectrum<Real>{},
                      out.distances.view().data);
    }
    return out.to_host();
  }

 private:
  /// They start as zeros, so that what a kernel is not asked for compares equal.
  struct Results {
    Results(Device& device, Index count, int n)
        : matrices(device, std::vector<Real>(count * n * n)),
          vectors(device, std::vector<Real>(count * n * n)),
          values(device, std::vector<Real>(count * n)),
          statuses(device, std::vector<Status>(count, Status{-1})),
          distances(device, std::vector<Real>(count)),
          spectrum{{matrices.view().data, n * n}, {vectors.view().data, n * n}, {values.view().data, n}} {}

    Decomposed<Real> to_host() const {
      return {matrices.to_host(), vectors.to_host(), values.to_host(), statuses.to_host(),
              distances.to_host()};
    }

    Buffer<Real> matrices;
    Buffer<Real> vectors;
    Buffer<Real> values;
    Buffer<Status> statuses;
    Buffer<Real> distances;
    Spectrum<Real> spectrum;
  };

  /// Each an X with X^T X = A and orthogonal rows.
  std::vector<Real> root(const std::vector<Real>& matrices) const {
    Decomposed<Real> found = decompose(matrices, {SpectralFunction::sqrt});
    for (Index k = 0; k < std::ssize(matrices); ++k) found.vectors[k] *= found.values[k / n_];
    return found.vectors;
  }

  Index count(const std::vector<Real>& matrices) const { return std::ssize(matrices) / size_; }
  SymmetricInput<Real> input(const Buffer<Real>& in, const Results& out) const {
    return {
        {in.view().data, size_}, in.view().size() / size_, n_, epsilon_of<Real>, out.statuses.view().data};
  }

  Device& device_;
  MatrixKernels<Real>& kernels_;
  int n_;
  Index size_;
};

}  // namespace infogeo::test
