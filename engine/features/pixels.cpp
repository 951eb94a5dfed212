// Whole images as grey arrays, and as subspaces that blur changes little (Gopalan, Taheri, Turaga and
// Chellappa, 2012).

#include <fmt/format.h>

#include "engine/features/image_set.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::features {
namespace {

/// Each new column is the mean of the old over the stretch that it covers.
Matrix with_columns(const Matrix& old, Index count) {
  Matrix fresh = Matrix::Zero(old.rows(), count);
  for (Index at = 0;
       at < old.cols() * count;) {  // in steps of which either kind of column has a whole number
    const Index end = std::min((at / count + 1) * count, (at / old.cols() + 1) * old.cols());
    fresh.col(at / old.cols()) +=
        static_cast<double>(end - at) / static_cast<double>(old.cols()) * old.col(at / count);
    at = end;
  }
  return fresh;
}

/// Images in grey, all of one size. Its constructor is collective.
class GreyImages {
 public:
  GreyImages(const PixelSettings& settings, Runtime& runtime)
      : images_(settings.images, settings.arrays, runtime), resizes_(!settings.size.empty()) {
    if (resizes_) {
      const std::vector<Index> numbers = whole_numbers(settings.size, key("size"), "HEIGHT,WIDTH");
      size_ = {numbers[0], numbers[1]};
      if (size_.height * size_.width == 0 || size_.height * size_.width > Index{1} << 27)
        throw InputError(fmt::format("{} {} gives no pixels, or more than 2^27", key("size"), settings.size));
    }
    runtime.ranks().on_each([&] {
      for (Index i = 0; size_.height == 0 && i < sources().count; ++i)
        size_ = images_.size_of(i).value_or(size_);
      if (size_.height == 0) throw InputError("none of the images can be read");
    });
  }

  const Sources& sources() const { return images_.sources(); }
  ImageSize size() const { return size_; }
  Index batch() const {
    return resizes_ ? 4 : std::clamp<Index>((1 << 16) / (size_.height * size_.width), 1, 64);
  }

  std::function<Matrix()> load(Index number) const {
    return [this, pixels = images_.load(number)]() -> Matrix {
      const Image image = pixels();
      if (!resizes_ && image.size != size_)
        refuse_source(
            Status::out_of_range,
            fmt::format("has {} x {} pixels, and the first image {} x {}\nBring them to one {}.",
                        image.size.height, image.size.width, size_.height, size_.width, key("size")));
      const Matrix sideways =
          Matrix::NullaryExpr(image.size.width, image.size.height,
                              [&](Index column, Index row) { return image.grey(row, column); });
      return with_columns(with_columns(sideways, size_.height).transpose(), size_.width);
    };
  }

 private:
  ImageSet images_;
  bool resizes_;
  ImageSize size_;
};

}  // namespace

void PixelSettings::declare(SettingList& list) {
  list.include(images);
  list.output(output, "An item for each image: .h5, .npy, .csv or .csv.gz").required();
  list.text("size", size, "HEIGHT,WIDTH", "Bring each image to this size, by means over areas")
      .by_default("their own");
  list.include(arrays);
}

void BlurSettings::declare(SettingList& list) {
  list.include(pixels);
  list.integer("kernel", kernel, {2, 31}, "The side of the largest blur, in pixels");
}

ArrayResult grey_pixels(const PixelSettings& settings, Runtime& runtime) {
  const GreyImages images(settings, runtime);
  const Extraction extraction{
      {{"result", {images.size().height, images.size().width}}},
      [&](Index i) -> Extraction::Task { return [grey = images.load(i)] { return Parts{flat(grey())}; }; },
      images.batch()};
  return extract(images.sources(), extraction, settings.output, settings.arrays,
                 recorded_operation(settings, "pixels"), runtime);
}

ArrayResult blur_subspaces(const BlurSettings& settings, Runtime& runtime) {
  const GreyImages images(settings.pixels, runtime);
  const Index side = settings.kernel;
  const Index height = images.size().height - side + 1;
  const Index width = images.size().width - side + 1;
  if (height < 1 || width < 1 || height * width <= side * side ||
      height * width * side * side > Index{1} << 26)
    throw InputError(fmt::format("images of {} x {} pixels are too {} for {} {}\nChoose another {}.",
                                 images.size().height, images.size().width,
                                 std::min(height, width) > side ? "large" : "small", key("kernel"), side,
                                 key("size")));
  // Away from the edges, every blurred image is a sum of these shifted ones.
  const auto subspace = [&](const Matrix& grey) {
    Matrix shifted(height * width, side * side);
    for (Index j = 0; j < side * side; ++j)
      shifted.col(j) = flat(grey.block(j / side, j % side, height, width));
    return Parts{
        flat(leading_subspace(shifted, side * side, std::numeric_limits<float>::epsilon() / 8, "shifts"))};
  };
  const Extraction extraction{{{"result", {height * width, side * side}}}, [&](Index i) -> Extraction::Task {
                                return [&, grey = images.load(i)] { return subspace(grey()); };
                              }};
  return extract(images.sources(), extraction, settings.pixels.output, settings.pixels.arrays,
                 recorded_operation(settings, "blur"), runtime);
}

}  // namespace infogeo::features
