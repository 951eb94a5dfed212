#pragma once

#include <cstdio>

#include "engine/io/images/image.hpp"

namespace infogeo::images {

struct StoredImage {
  Image image;
  std::string exif;  // from its byte order mark on
};

/// Both throw an InputError that says why, to follow the file's name.
StoredImage decode_png(std::FILE* file, bool with_pixels);
StoredImage decode_jpeg(std::FILE* file, bool with_pixels);

/// A small file can claim a huge picture.
void require_bearable(ImageSize size);

}  // namespace infogeo::images
