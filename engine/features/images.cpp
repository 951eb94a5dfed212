#include <algorithm>
#include <utility>

#include "engine/features/features.hpp"
#include "kernels/core/random.hpp"

namespace infogeo::features {
namespace {

/// One row of the integral images of the d features and their products, which moves down the image.
template <int d>
class IntegralRow {
 public:
  using Features = Eigen::Array<double, d, 1>;
  using Sums = Eigen::Array<double, d*(d + 3) / 2, 1>;

  /// It covers the columns from `left` up to `right`, and sums from the row `top` on.
  IntegralRow(const Image& image, Index top, Index left, Index right)
      : image_(image),
        row_(top),
        left_(left),
        sums_(right - left + 1, Sums::Zero()),
        greys_(right - left + 2, 3) {
    read_greys(top - 1, 1);
    read_greys(top, 2);
  }

  void move_to(Index row) {
    for (; row_ < row; ++row_) {
      greys_.col(0).swap(greys_.col(1));
      greys_.col(1).swap(greys_.col(2));
      read_greys(row_ + 1, 2);
      // Sums of what is near 0 keep more digits, and those of whole numbers stay exact.
      if (std::exchange(is_first_, false)) origin_ = features_at(1);
      Sums along = Sums::Zero();
      for (Index x = 1; x < std::ssize(sums_); ++x) {
        const Features f = features_at(x) - origin_;
        along.template head<d>() += f;
        for (int i = 0, place = d; i < d; ++i) {
          for (int j = 0; j <= i; ++j) along[place++] += f[i] * f[j];
        }
        sums_[x] += along;
      }
    }
  }

  Sums above(const Window& window) const {
    return sums_[window.left + window.width - left_] - sums_[window.left - left_];
  }

 private:
  /// Beyond the image's edge, the edge repeats.
  void read_greys(Index row, Index into) {
    row = std::clamp<Index>(row, 0, image_.size.height - 1);
    for (Index x = 0; x < greys_.rows(); ++x)
      greys_(x, into) = image_.grey(row, std::clamp<Index>(left_ + x - 1, 0, image_.size.width - 1));
  }

  Features features_at(Index x) const {
    const double here = greys_(x, 1);
    Features f;
    f.template tail<5>() << here, std::abs(greys_(x + 1, 1) - greys_(x - 1, 1)),
        std::abs(greys_(x, 2) - greys_(x, 0)), std::abs(greys_(x + 1, 1) - 2 * here + greys_(x - 1, 1)),
        std::abs(greys_(x, 2) - 2 * here + greys_(x, 0));
    if constexpr (d > 5) f.template head<2>() << static_cast<double>(x), static_cast<double>(row_);
    if constexpr (d > 7) {
      for (int channel = 0; channel < 3; ++channel)
        f[2 + channel] = image_.pixel(row_, left_ + x - 1)[channel % image_.channels];
    }
    return f;
  }

  const Image& image_;
  Index row_;
  Index left_;
  std::vector<Sums> sums_;
  Eigen::MatrixX3d greys_;  // the rows above, at and below, a column wider on each side
  Features origin_ = Features::Zero();
  bool is_first_ = true;
};

template <int d>
Vector covariances_of(const Image& image, std::span<const Window> windows) {
  using Sums = IntegralRow<d>::Sums;
  std::vector<std::pair<Index, Index>> edges;  // a row, and a window that starts or ends there
  Index left = image.size.width;
  Index right = 0;
  for (Index i = 0; const Window& window : windows) {
    edges.emplace_back(window.top, i);
    edges.emplace_back(window.top + window.height, i++);
    left = std::min(left, window.left);
    right = std::max(right, window.left + window.width);
  }
  std::ranges::sort(edges);

  Vector matrices(std::ssize(windows) * d * d);
  IntegralRow<d> integral(image, edges[0].first, left, right);
  for (const auto& [row, i] : edges) {
    integral.move_to(row);
    const Window& window = windows[i];
    double* matrix = &matrices[i * d * d];  // it has room for the sums above the window
    if (row == window.top) {
      Sums::Map(matrix) = integral.above(window);
      continue;
    }
    const Sums sums = integral.above(window) - Sums::Map(matrix);
    const auto count = static_cast<double>(window.height * window.width);
    for (int a = 0, place = d; a < d; ++a) {
      for (int b = 0; b <= a; ++b)
        matrix[a * d + b] = matrix[b * d + a] = (sums[place++] - sums[a] / count * sums[b]) / (count - 1);
    }
  }
  return matrices;
}

/// Each new column is the mean of the old over the stretch that it covers.
Matrix with_columns(const Matrix& old, Index count) {
  Matrix fresh = Matrix::Zero(old.rows(), count);
  // `at` counts in a unit of which both old and new columns are whole multiples.
  for (Index at = 0; at < old.cols() * count;) {
    const Index end = std::min((at / count + 1) * count, (at / old.cols() + 1) * old.cols());
    fresh.col(at / old.cols()) +=
        static_cast<double>(end - at) / static_cast<double>(old.cols()) * old.col(at / count);
    at = end;
  }
  return fresh;
}

}  // namespace

std::vector<Window> random_windows(std::span<const Window> tiles, Index first_tile,
                                   const WindowSampling& sampling) {
  std::vector<Window> windows;
  for (Index number = first_tile; const Window& tile : tiles) {
    Random random(sampling.seed, RandomUse::image_windows, number++);
    const auto up_to = [&](Index most) { return random.below(most + 1); };
    const Index largest = std::min({sampling.largest, tile.height, tile.width});
    for (Index i = 0; i < sampling.count; ++i) {
      const Index side = largest == 0 ? 0 : sampling.smallest + up_to(largest - sampling.smallest);
      windows.push_back(
          {tile.top + up_to(tile.height - side), tile.left + up_to(tile.width - side), side, side});
    }
  }
  return windows;
}

Vector window_covariances(const Image& image, std::span<const Window> windows, PixelFeatures features) {
  if (windows.empty()) return {};
  if (features == PixelFeatures::texture) return covariances_of<5>(image, windows);
  return features == PixelFeatures::position ? covariances_of<7>(image, windows)
                                             : covariances_of<9>(image, windows);
}

Matrix resized_grey(const Image& image, ImageSize size) {
  const Matrix sideways = Matrix::NullaryExpr(
      image.size.width, image.size.height, [&](Index column, Index row) { return image.grey(row, column); });
  return with_columns(with_columns(sideways, size.height).transpose(), size.width);
}

}  // namespace infogeo::features
