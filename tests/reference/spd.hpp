#pragma once

// SPD geometry as the textbooks write it, in quadruple precision, so that it needs none of the kernels' care.

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace infogeo::reference {

#ifdef __SIZEOF_FLOAT128__
using Wide = __float128;
#else
using Wide = long double;
#endif

class WideMatrix {
 public:
  explicit WideMatrix(int n) : n_(n), entries_(static_cast<std::size_t>(n) * n) {}
  template <class Real>
  WideMatrix(int n, const Real* entries) : n_(n), entries_(entries, entries + n * n) {}
  static WideMatrix identity(int n);

  int n() const { return n_; }
  Wide& operator()(int i, int j) { return entries_[i * n_ + j]; }
  Wide operator()(int i, int j) const { return entries_[i * n_ + j]; }
  std::vector<double> rounded() const { return {entries_.begin(), entries_.end()}; }

  WideMatrix operator+(const WideMatrix& other) const;
  WideMatrix operator-(const WideMatrix& other) const { return *this + other * -1; }
  WideMatrix operator*(Wide factor) const;
  WideMatrix operator*(const WideMatrix& other) const;
  WideMatrix transposed() const;
  Wide trace() const;
  double norm() const;

 private:
  int n_;
  std::vector<Wide> entries_;
};

/// By cyclic two-sided Jacobi.
class Eigensystem {
 public:
  explicit Eigensystem(WideMatrix symmetric);

  WideMatrix log() const;
  WideMatrix exp() const;
  WideMatrix sqrt() const;
  WideMatrix inverse_sqrt() const;
  WideMatrix power(double exponent) const;

 private:
  WideMatrix apply(const std::function<Wide(Wide)>& function) const;

  WideMatrix diagonal_;
  WideMatrix vectors_;
};

/// A^-1/2 B A^-1/2
WideMatrix whitened(const WideMatrix& a, const WideMatrix& b);
double affine_distance(const WideMatrix& a, const WideMatrix& b);
double wasserstein_distance(const WideMatrix& a, const WideMatrix& b);
/// The T with T A T = B.
WideMatrix transport_map(const WideMatrix& a, const WideMatrix& b);

/// A metric by its name on the command line. All but the distance follow from the geodesics alone.
struct Metric {
  std::string name;

  double distance(const WideMatrix& a, const WideMatrix& b) const;
  WideMatrix geodesic(const WideMatrix& a, const WideMatrix& b, double time) const;
  /// The geodesic's velocity, by differences: to about 1e-11.
  WideMatrix log(const WideMatrix& a, const WideMatrix& b) const;
  /// By the pole ladder (Lorenzi and Pennec, 2014): to about 1e-5.
  WideMatrix transport(const WideMatrix& a, const WideMatrix& b, const WideMatrix& vector) const;
};

/// In the Frobenius norm. Infinite if anything is NaN.
double relative_error(const WideMatrix& found, const WideMatrix& expected);

}  // namespace infogeo::reference
