
#include <array>
#include <csetjmp>

#include "engine/io/images/decoders.hpp"

// These need <cstdio> first, and the second needs the first.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>

#include "engine/io/errors.hpp"
// clang-format on

namespace infogeo::images {
namespace {

class JpegReader {
 public:
  JpegReader() {
    state_.err = jpeg_std_error(&errors_);
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
    state_.client_data = this;
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&state_); }

  StoredImage read(std::FILE* file, bool with_pixels) {
    guarded([&] {
      jpeg_create_decompress(&state_);
      jpeg_stdio_src(&state_, file);
      jpeg_save_markers(&state_, JPEG_APP0 + 1, 0xFFFF);
      jpeg_read_header(&state_, TRUE);
    });
    StoredImage stored{{{state_.image_height, state_.image_width}}};
    require_bearable(stored.image.size);
    for (jpeg_saved_marker_ptr marker = state_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.size() > 6 && data.starts_with("Exif") && stored.exif.empty()) stored.exif = data.substr(6);
    }
    if (with_pixels) read_pixels(stored.image);
    return stored;
  }

 private:
  /// The library leaves by longjmp, so `call` must own nothing.
  template <class Call>
  void guarded(const Call& call) {
    if (setjmp(exit_) != 0)  // NOLINT(cert-err52-cpp)
      throw input_error("is a damaged or unusual JPEG image: {}", message_.data());
    call();
  }

  static void on_error(j_common_ptr state) {
    auto* reader = static_cast<JpegReader*>(state->client_data);
    state->err->format_message(state, reader->message_.data());
    std::longjmp(reader->exit_, 1);  // NOLINT(cert-err52-cpp)
  }

  /// After most warnings the library makes pixels up. These are of oddities that cameras write.
  static void on_message(j_common_ptr state, int level) {
    const int code = state->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR && code != JWRN_NOT_SEQUENTIAL)
      on_error(state);
  }

  void read_pixels(Image& image) {
    guarded([&] { jpeg_start_decompress(&state_); });
    const Index stored = state_.output_components;
    if (stored != 1 && stored != 3 && stored != 4) throw input_error("has {} colour components", stored);
    image.channels = stored == 1 ? 1 : 3;
    image.values.reserve(image.size.height * image.size.width * image.channels);
    std::vector<JSAMPLE> line(image.size.width * stored);
    JSAMPROW row = line.data();
    while (state_.output_scanline < state_.output_height) {
      guarded([&] { jpeg_read_scanlines(&state_, &row, 1); });
      for (Index first = 0; first < std::ssize(line); first += stored) {
        // CMYK is stored as Photoshop does it: 255 for no ink.
        const double light = stored == 4 ? line[first + 3] / 255.0 : 1;
        for (int channel = 0; channel < image.channels; ++channel)
          image.values.push_back(static_cast<float>(light * line[first + channel]));
      }
    }
  }

  jpeg_decompress_struct state_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf exit_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

}  // namespace

StoredImage decode_jpeg(std::FILE* file, bool with_pixels) { return JpegReader().read(file, with_pixels); }

}  // namespace infogeo::images
