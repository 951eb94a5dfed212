#include "engine/io/images/image.hpp"

#include <algorithm>
#include <memory>

#include "engine/io/array/detail/stored_array.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/images/decoders.hpp"
#include "engine/io/input_path.hpp"

namespace infogeo {
namespace {

constexpr std::string_view png_signature = "\x89PNG";
constexpr std::string_view jpeg_signature = "\xFF\xD8\xFF";

/// From 1 to 8. Viewers ignore Exif data that they cannot follow, and so does this.
Index orientation_in(std::string_view exif) {
  const auto number = [&](Index place, Index bytes) {
    Index value = 0;
    for (Index i = 0; i < bytes && place + bytes <= std::ssize(exif); ++i)
      value = 256 * value + static_cast<unsigned char>(exif[place + (exif[0] == 'M' ? i : bytes - 1 - i)]);
    return value;
  };
  constexpr Index orientation_tag = 0x112;
  const Index directory = number(4, 4);
  for (Index entry = 0; number(2, 2) == 42 && entry < number(directory, 2); ++entry) {
    const Index place = directory + 2 + 12 * entry;
    const Index value = number(place + 8, 2);
    if (number(place, 2) == orientation_tag && value >= 1 && value <= 8) return value;
  }
  return 1;
}

Image upright(images::StoredImage stored) {
  const Index orientation = orientation_in(stored.exif);
  if (orientation == 1) return std::move(stored.image);
  const Image& from = stored.image;
  const bool is_transposed = orientation >= 5;
  const bool flips_columns = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool flips_rows = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Image to{is_transposed ? ImageSize{from.size.width, from.size.height} : from.size, from.channels};
  to.values.reserve(from.values.size());
  for (Index y = 0; y < to.size.height && !from.values.empty(); ++y) {
    for (Index x = 0; x < to.size.width; ++x) {
      const Index row = is_transposed ? x : y;
      const Index column = is_transposed ? y : x;
      const float* pixel = from.pixel(flips_rows ? from.size.height - 1 - row : row,
                                      flips_columns ? from.size.width - 1 - column : column);
      std::copy_n(pixel, from.channels, std::back_inserter(to.values));
    }
  }
  return to;
}

Image decode_file(const std::string& path, bool with_pixels) {
  require_readable_file(path);
  const std::string head = arrays::file_head(path, 4);
  if (head.empty()) throw InputError(path + " is empty");
  if (!head.starts_with(png_signature) && !head.starts_with(jpeg_signature))
    throw InputError(
        path + " is neither a PNG nor a JPEG image\nConvert it to PNG, or save its pixels as an array.");
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) throw InputError("cannot open " + path);
  try {
    return upright(
        (head == png_signature ? images::decode_png : images::decode_jpeg)(file.get(), with_pixels));
  } catch (const InputError& error) {
    throw input_error("{} {}", path, error.message());
  }
}

}  // namespace

void images::require_bearable(ImageSize size) {
  constexpr Index most = Index{1} << 27;
  if (size.height * size.width > most)
    throw input_error("has {} x {} pixels, and an image may have {}\nCut it into pieces.", size.height,
                      size.width, most);
}

bool is_image_file(const std::string& path) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return false;
  const std::string head = arrays::file_head(path, 4);
  return head.starts_with(png_signature) || head.starts_with(jpeg_signature);
}

Image read_image(const std::string& path) { return decode_file(path, true); }
ImageSize read_image_size(const std::string& path) { return decode_file(path, false).size; }

}  // namespace infogeo
