#pragma once

// From images, time series and landmarks to points on manifolds. These functions run on the host. Those that
// take one image or sequence may run on any thread, and throw an ItemFault if they cannot use it.

#include <array>
#include <span>

#include "engine/io/choices.hpp"
#include "engine/io/images/image.hpp"
#include "engine/maths/linear_algebra.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::features {

struct Window {
  Index top = 0;
  Index left = 0;
  Index height = 0;
  Index width = 0;
};

/// Each tile gets `count` squares, whose sides are uniform from `smallest` to `largest`.
struct WindowSampling {
  Index count;
  Index smallest;
  Index largest;
  Index seed;
};

/// Tiles are numbered from `first_tile`, and a tile's windows depend only on its number and the seed.
std::vector<Window> random_windows(std::span<const Window> tiles, Index first_tile,
                                   const WindowSampling& sampling);

/// Grey and four derivatives; those with x and y; or those with x and y, and three colours in place of grey.
enum class PixelFeatures { texture, position, colour };
constexpr auto names_of(PixelFeatures /*unused*/) { return std::array{"texture", "position", "colour"}; }
constexpr Index feature_count(PixelFeatures features) { return 5 + 2 * static_cast<Index>(features); }

/// Region covariance descriptors (Tuzel, Porikli and Meer, 2006): the windows' matrices, end to end. Each
/// window must lie in the image and have two pixels or more.
Vector window_covariances(const Image& image, std::span<const Window> windows, PixelFeatures features);

/// Each new pixel is the mean grey of the area that it covers.
Matrix resized_grey(const Image& image, ImageSize size);

/// A basis of the subspace that holds the image's blurs by all kernels of `side` x `side` pixels (Gopalan,
/// Taheri, Turaga and Chellappa, 2012).
Matrix blur_subspace(const Matrix& grey, Index side);

/// A basis of the subspace that fits the rows best. `epsilon` is the spacing of the numbers they were stored
/// in.
Matrix set_subspace(const Matrix& samples, Index dimension, bool centre, double epsilon);

/// A basis of the span of the centred landmarks' coordinates, which affine maps do not change.
Matrix landmark_subspace(const Matrix& points, double epsilon);

struct DynamicsOptions {
  Index order;   // the dimension of the hidden state
  Index blocks;  // in the observability matrix
  Index delays;  // samples in a frame
  bool centre;
};

/// Frames are C z, and the next state is A z (Doretto, Chiuso, Wu and Soatto, 2003).
struct LinearSystem {
  Matrix basis;        // orthonormal, with the span of the observability matrix (C; C A; C A^2; ...)
  Matrix transition;   // A
  Matrix observation;  // C
};

/// `samples` has a row for each time.
LinearSystem fit_linear_system(const Matrix& samples, const DynamicsOptions& options, double epsilon);

/// `count` points, evenly spaced along the polygon through the rows of `given`.
Matrix resample_curve(const Matrix& given, Index count, bool is_closed);

struct ProjectionOptions {
  Index dimension = 2;
  Index iterations = 100;  // the most, from each of three starts
};

/// An accuracy is the share of the items whose nearest neighbour has their class.
struct LearnedProjection {
  Matrix directions;  // a column each
  double accuracy = 0;
  double pca_accuracy = 0;  // on as many principal axes
};

/// Orthonormal directions along which neighbouring rows share their class. `name` is the rows' name in
/// messages. Not collective.
LearnedProjection learn_projection(const Matrix& rows, const std::vector<std::int32_t>& classes,
                                   const ProjectionOptions& options, double epsilon, const std::string& name,
                                   Runtime& runtime);

inline Vector project(const Matrix& directions, const Vector& item) { return directions.transpose() * item; }

}  // namespace infogeo::features
