#include <png.h>

#include <array>
#include <new>

#include "engine/io/errors.hpp"
#include "engine/io/images/decoders.hpp"

namespace infogeo::images {
namespace {

class PngReader {
 public:
  explicit PngReader(std::FILE* file)
      : png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error,
                                    [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {
    if (info_ == nullptr) throw std::bad_alloc();
    png_init_io(png_, file);
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  StoredImage read(bool with_pixels) {
    guarded([&] { png_read_info(png_, info_); });
    StoredImage stored{{{png_get_image_height(png_, info_), png_get_image_width(png_, info_)}}};
    require_bearable(stored.image.size);
    png_bytep exif = nullptr;
    if (png_uint_32 bytes = 0; png_get_eXIf_1(png_, info_, &bytes, &exif) != 0)
      stored.exif.assign(exif, exif + bytes);
    if (with_pixels) read_pixels(stored.image);
    return stored;
  }

 private:
  /// The library leaves by longjmp, so `call` must own nothing.
  template <class Call>
  void guarded(const Call& call) {
    if (setjmp(png_jmpbuf(png_)) != 0) {  // NOLINT(cert-err52-cpp)
      const std::string_view why = message_.data();
      throw input_error("is a damaged PNG image: {}", why == "Read Error" ? "it is cut short" : why);
    }
    call();
  }

  static void on_error(png_structp png, png_const_charp text) {
    auto& message = static_cast<PngReader*>(png_get_error_ptr(png))->message_;
    fmt::format_to_n(message.data(), message.size() - 1, "{}", text);
    png_longjmp(png, 1);
  }

  void read_pixels(Image& image) {
    guarded([&] {
      png_set_expand_16(png_);
      png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });
    const auto pitch = static_cast<Index>(png_get_rowbytes(png_, info_));
    std::vector<png_byte> bytes(pitch * image.size.height);
    std::vector<png_bytep> rows(image.size.height);
    for (Index row = 0; row < image.size.height; ++row) rows[row] = &bytes[row * pitch];
    guarded([&] {
      png_read_image(png_, rows.data());
      png_read_end(png_, nullptr);
    });

    const Index stored = png_get_channels(png_, info_);
    image.channels = stored >= 3 ? 3 : 1;
    image.values.reserve(image.size.height * image.size.width * image.channels);
    const auto sample = [&](Index place) { return (256 * bytes[2 * place] + bytes[2 * place + 1]) / 257.0; };
    for (Index first = 0; 2 * first < std::ssize(bytes); first += stored) {
      const double opacity = stored > image.channels ? sample(first + image.channels) / 255 : 1;
      for (int channel = 0; channel < image.channels; ++channel)
        image.values.push_back(static_cast<float>(opacity * sample(first + channel) + (1 - opacity) * 255));
    }
  }

  std::array<char, 200> message_{};
  png_structp png_;
  png_infop info_;
};

}  // namespace

StoredImage decode_png(std::FILE* file, bool with_pixels) { return PngReader(file).read(with_pixels); }

}  // namespace infogeo::images
