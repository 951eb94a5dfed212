#pragma once

#include <string>
#include <vector>

#include "kernels/core/view.hpp"

namespace infogeo {

struct ImageSize {
  Index height = 0;
  Index width = 0;

  bool operator==(const ImageSize&) const = default;
};

/// Pixels by rows, each one grey value or red, green and blue.
struct Image {
  ImageSize size;
  int channels = 1;
  std::vector<float> values;

  const float* pixel(Index row, Index column) const {
    return &values[(row * size.width + column) * channels];
  }
  /// With the weights of ITU-R BT.601.
  double grey(Index row, Index column) const {
    const float* p = pixel(row, column);
    return channels == 1 ? p[0] : p[1] + 0.299 * (double{p[0]} - p[1]) + 0.114 * (double{p[2]} - p[1]);
  }
};

/// Whether the file begins as a PNG or a JPEG does.
bool is_image_file(const std::string& path);

/// A PNG or JPEG file as a viewer shows it: turned as its Exif data say, over white where it is transparent,
/// and with values from 0 to 255 whatever its depth. A damaged file is an InputError. Any thread may call
/// these.
Image read_image(const std::string& path);
ImageSize read_image_size(const std::string& path);

}  // namespace infogeo
