#include "tests/reference/spd.hpp"

#include <cmath>
#include <numbers>

namespace infogeo::reference {
namespace {

long double narrow(Wide x) { return static_cast<long double>(x); }
Wide magnitude(Wide x) { return x < 0 ? -x : x; }

Wide root(Wide x) {
  const Wide guess = std::sqrt(narrow(x));
  return guess == 0 ? 0 : (guess + x / guess) / 2;
}

}  // namespace

WideMatrix WideMatrix::identity(int n) {
  WideMatrix out(n);
  for (int i = 0; i < n; ++i) out(i, i) = 1;
  return out;
}

WideMatrix WideMatrix::operator+(const WideMatrix& other) const {
  WideMatrix out = *this;
  for (std::size_t k = 0; k < entries_.size(); ++k) out.entries_[k] += other.entries_[k];
  return out;
}

WideMatrix WideMatrix::operator*(Wide factor) const {
  WideMatrix out = *this;
  for (Wide& entry : out.entries_) entry *= factor;
  return out;
}

WideMatrix WideMatrix::operator*(const WideMatrix& other) const {
  WideMatrix out(n_);
  for (int i = 0; i < n_; ++i) {
    for (int k = 0; k < n_; ++k) {
      if ((*this)(i, k) == 0) continue;
      for (int j = 0; j < n_; ++j) out(i, j) += (*this)(i, k) * other(k, j);
    }
  }
  return out;
}

WideMatrix WideMatrix::transposed() const {
  WideMatrix out(n_);
  for (int i = 0; i < n_; ++i) {
    for (int j = 0; j < n_; ++j) out(i, j) = (*this)(j, i);
  }
  return out;
}

Wide WideMatrix::trace() const {
  Wide sum = 0;
  for (int i = 0; i < n_; ++i) sum += (*this)(i, i);
  return sum;
}

double WideMatrix::norm() const {
  Wide sum = 0;
  for (const Wide entry : entries_) sum += entry * entry;
  return static_cast<double>(root(sum));
}

Eigensystem::Eigensystem(WideMatrix symmetric)
    : diagonal_(std::move(symmetric)), vectors_(WideMatrix::identity(diagonal_.n())) {
  WideMatrix& a = diagonal_;
  const int n = a.n();
  bool moved = true;
  for (int sweep = 0; sweep < 40 && moved; ++sweep) {
    moved = false;
    for (int p = 0; p < n; ++p) {
      for (int q = p + 1; q < n; ++q) {
        if (a(p, q) * a(p, q) <= 1e-64 * magnitude(a(p, p) * a(q, q))) continue;
        moved = true;
        const Wide zeta = (a(q, q) - a(p, p)) / (2 * a(p, q));
        const Wide t = (zeta < 0 ? -1 : 1) / (magnitude(zeta) + root(1 + zeta * zeta));
        const Wide c = 1 / root(1 + t * t);
        const auto rotate = [c, s = c * t](Wide& x, Wide& y) {
          if (x == 0 && y == 0) return;
          const Wide old = x;
          x = c * old - s * y;
          y = s * old + c * y;
        };
        for (int k = 0; k < n; ++k) rotate(a(k, p), a(k, q));
        for (int k = 0; k < n; ++k) rotate(a(p, k), a(q, k));
        for (int k = 0; k < n; ++k) rotate(vectors_(p, k), vectors_(q, k));
        a(p, q) = a(q, p) = 0;
      }
    }
  }
}

WideMatrix Eigensystem::apply(const std::function<Wide(Wide)>& function) const {
  WideMatrix scaled = vectors_;
  for (int k = 0; k < scaled.n(); ++k) {
    const Wide value = function(diagonal_(k, k));
    for (int j = 0; j < scaled.n(); ++j) scaled(k, j) *= value;
  }
  return vectors_.transposed() * scaled;
}

WideMatrix Eigensystem::log() const {
  return apply([](Wide x) { return x > 0.5 ? std::log1p(narrow(x - 1)) : std::log(narrow(x)); });
}
WideMatrix Eigensystem::exp() const {
  return apply([](Wide x) { return std::exp(narrow(x)); });
}
WideMatrix Eigensystem::sqrt() const { return apply(root); }
WideMatrix Eigensystem::inverse_sqrt() const {
  return apply([](Wide x) { return 1 / root(x); });
}
WideMatrix Eigensystem::power(double exponent) const {
  return apply([=](Wide x) { return std::pow(narrow(x), static_cast<long double>(exponent)); });
}

WideMatrix whitened(const WideMatrix& a, const WideMatrix& b) {
  const WideMatrix w = Eigensystem(a).inverse_sqrt();
  return w * b * w;
}

double affine_distance(const WideMatrix& a, const WideMatrix& b) {
  return Eigensystem(whitened(a, b)).log().norm();
}

double wasserstein_distance(const WideMatrix& a, const WideMatrix& b) {
  const WideMatrix r = Eigensystem(a).sqrt();
  return static_cast<double>(root(a.trace() + b.trace() - 2 * Eigensystem(r * b * r).sqrt().trace()));
}

WideMatrix transport_map(const WideMatrix& a, const WideMatrix& b) {
  const Eigensystem system(a);
  const WideMatrix r = system.sqrt();
  const WideMatrix w = system.inverse_sqrt();
  return w * Eigensystem(r * b * r).sqrt() * w;
}

double Metric::distance(const WideMatrix& a, const WideMatrix& b) const {
  if (name == "wasserstein") return wasserstein_distance(a, b);
  if (name == "log-euclidean") return (Eigensystem(a).log() - Eigensystem(b).log()).norm();
  return affine_distance(a, b) / (name == "fisher-rao" ? std::numbers::sqrt2 : 1);
}

WideMatrix Metric::geodesic(const WideMatrix& a, const WideMatrix& b, double time) const {
  if (name == "log-euclidean")
    return Eigensystem(Eigensystem(a).log() * (1 - time) + Eigensystem(b).log() * time).exp();
  if (name == "wasserstein") {
    const WideMatrix map = WideMatrix::identity(a.n()) * (1 - time) + transport_map(a, b) * time;
    return map * a * map;
  }
  const WideMatrix r = Eigensystem(a).sqrt();
  return r * Eigensystem(whitened(a, b)).power(time) * r;
}

WideMatrix Metric::log(const WideMatrix& a, const WideMatrix& b) const {
  constexpr double step = 0x1p-21;
  return (geodesic(a, b, step) - geodesic(a, b, -step)) * (0.5 / step);
}

WideMatrix Metric::transport(const WideMatrix& a, const WideMatrix& b, const WideMatrix& vector) const {
  constexpr int rungs = 256;  // even, since each turns the vector round
  constexpr double length = 0x1p-26;
  WideMatrix tip = a + vector * length;
  for (int rung = 0; rung < rungs; ++rung) tip = geodesic(tip, geodesic(a, b, (rung + 0.5) / rungs), 2);
  return (tip - b) * (1 / length);
}

double relative_error(const WideMatrix& found, const WideMatrix& expected) {
  const double gap = (found - expected).norm();
  if (gap == 0) return 0;
  return std::isnan(gap) ? HUGE_VAL : gap / expected.norm();
}

}  // namespace infogeo::reference
