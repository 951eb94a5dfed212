
#include <numeric>
#include <ranges>

#include "drivers/commands/array_report.hpp"
#include "drivers/commands/features/commands.hpp"
#include "drivers/commands/features/image_set.hpp"
#include "engine/data/whole_array.hpp"
#include "engine/features/features.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/numbers.hpp"

namespace infogeo::drivers {
namespace {

using features::Collection;
using features::Extraction;
using features::refuse_input;
using features::Window;

/// Reads as many whole numbers as `form` has parts, with commas between them.
std::vector<Index> whole_numbers(const std::string& text, const char* setting, std::string_view form) {
  std::vector<Index> numbers;
  for (const auto piece : std::views::split(text, ','))
    numbers.push_back(parse_whole_number({piece.begin(), piece.end()}).value_or(-1));
  if (std::ssize(numbers) != std::ranges::count(form, ',') + 1 || std::ranges::min(numbers) < 0 ||
      std::ranges::max(numbers) > INT32_MAX)
    throw input_error("{} takes {}, in whole numbers, not '{}'", key(setting), form, text);
  return numbers;
}

struct RegionSettings {
  ImageSettings images;
  features::PixelFeatures channels = features::PixelFeatures::texture;
  std::string crop;
  std::optional<Index> tile;
  std::optional<Index> windows;
  Index smallest = 16;
  Index largest = 128;
  Source boxes;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list) {
    list.include(images);
    list.output(output, "A matrix for each window, with its /image and /tile: .h5, .npy, .csv or .csv.gz")
        .required();
    list.choice("channels", channels,
                "Grey and four derivatives; with x and y too; or with x, y and colours for grey");
    list.text("crop", crop, "TOP,LEFT,HEIGHT,WIDTH", "The region of each image to use").by_default("all");
    list.input("boxes", boxes, "ARRAY", "Regions instead: rows of [image,] top, left, height, width")
        .by_default("none");
    list.integer("tile", tile, {2, INT32_MAX}, "Cut regions into squares of this side")
        .by_default("one tile each");
    list.integer("windows", windows, {1, 1 << 26}, "Draw this many square windows in each tile")
        .by_default("the whole tile");
    list.integer("smallest", smallest, {2, INT32_MAX}, "The least side of a drawn window");
    list.integer("largest", largest, {2, INT32_MAX}, "The greatest");
    list.include(arrays);
  }
};

/// Which windows are described. Its constructor is collective.
class WindowPlan {
 public:
  WindowPlan(const RegionSettings& settings, const ImageSet& images, Runtime& runtime)
      : settings_(settings),
        collection_(images.collection()),
        seed_(runtime.seed()),
        boxes_(1),
        first_tiles_{0} {
    const Ranks& ranks = runtime.ranks();
    if (!settings.crop.empty()) {
      const std::vector<Index> n = whole_numbers(settings.crop, "crop", "TOP,LEFT,HEIGHT,WIDTH");
      crop_ = Window{n[0], n[1], n[2], n[3]};
    }
    ranks.on_each([&] {
      const Range share = Range{0, collection_.count}.piece(ranks.rank(), ranks.size());
      for (Index image = share.first; image < share.last; ++image)
        sizes_.push_back(images.size_of(image).value_or(ImageSize{}));
    });
    sizes_ = ranks.join(sizes_);
    if (!settings.boxes.empty()) read_boxes(ranks);
    for (Index image = 0; image < collection_.count; ++image)
      first_tiles_.push_back(first_tiles_.back() + count_tiles(image));
  }

  ImageSize size_of(Index image) const { return sizes_[image]; }
  Index windows_per_tile() const { return settings_.windows.value_or(1); }
  Range tile_numbers(Index image) const { return {first_tiles_[image], first_tiles_[image + 1]}; }

  std::vector<Window> windows_of(Index image) const {
    std::vector<Window> tiles = tiles_of(image);
    if (!settings_.windows) return tiles;
    return features::random_windows(tiles, first_tiles_[image],
                                    {*settings_.windows, settings_.smallest, settings_.largest, seed_});
  }

 private:
  Index count_tiles(Index image) {
    try {
      return std::ssize(tiles_of(image));
    } catch (const InputError&) {
      if (!settings_.arrays.skips_bad_items()) throw;
      sizes_[image] = {};
      return std::ssize(tiles_of(image));
    }
  }

  /// An image that is skipped has a size of 0, and each of its regions stands for one tile.
  std::vector<Window> tiles_of(Index image) const {
    const ImageSize size = sizes_[image];
    std::vector<Window> areas = boxes_[boxes_.size() == 1 ? 0 : image];
    if (settings_.boxes.empty()) areas = {crop_.value_or(Window{0, 0, size.height, size.width})};
    if (size.height == 0) return std::vector<Window>(areas.size());
    std::vector<Window> tiles;
    for (const Window& area : areas) {
      const Index height = settings_.tile.value_or(area.height);
      const Index width = settings_.tile.value_or(area.width);
      require_fit(image, area, height, width);
      for (Index top = area.top; top + height <= area.top + area.height; top += height) {
        for (Index left = area.left; left + width <= area.left + area.width; left += width)
          tiles.push_back({top, left, height, width});
      }
    }
    return tiles;
  }

  void require_fit(Index image, const Window& area, Index height, Index width) const {
    const ImageSize size = sizes_[image];
    const auto refuse = [&](const std::string& why) {
      throw input_error(
          "{} is {} pixels high and {} wide; the region of {} x {} from row {} and column {} {}",
          collection_.name_of(image), size.height, size.width, area.height, area.width, area.top, area.left,
          why);
    };
    if (area.top + area.height > size.height || area.left + area.width > size.width) refuse("leaves it");
    if (area.height * area.width < 2) refuse("is too small for a covariance");
    if (height > area.height || width > area.width)
      refuse(fmt::format("is too small for {} {}", key("tile"), height));
    if (settings_.windows && std::min(height, width) < settings_.smallest)
      refuse(fmt::format("has no room for windows of {} {}", key("smallest"), settings_.smallest));
  }

  void read_boxes(const Ranks& ranks) {
    const Items items(settings_.boxes, {.item_rank = 1}, {}, ranks);
    const Index columns = items.array().item_size();
    std::vector<std::string> expected = {"image", "top", "left", "height", "width"};
    if (columns == 4) expected.erase(expected.begin());
    const auto is_named = [](const std::string& heading, const std::string& name) {
      return strcasecmp(heading.c_str(), name.c_str()) == 0;
    };
    const std::vector<std::string>& headings = items.array().headings();
    const bool has_names = std::ranges::any_of(headings, [](const std::string& heading) {
      return heading.find_first_not_of("0123456789V") != std::string::npos;  // pandas and R number columns
    });
    if (columns != std::ssize(expected) || (has_names && !std::ranges::equal(headings, expected, is_named)))
      throw InputError(items.array().name() +
                       " needs the columns top, left, height and width, in this order\n"
                       "A column 'image' before them, from 0, gives each image its own boxes.");
    if (columns == 5) boxes_.resize(collection_.count);
    const Matrix rows = WholeArray(items, {}, ranks).rows;
    for (Index i = 0; i < rows.rows(); ++i) {
      const Eigen::ArrayXd row = rows.row(i);
      if ((row != row.floor() || row < 0 || row > INT32_MAX).any())
        throw InputError(items.name_of(i) + " is no box: it needs whole numbers from 0");
      const Eigen::ArrayX<Index> box = row.tail(4).cast<Index>();
      const auto image = static_cast<Index>(columns == 5 ? row[0] : 0);
      if (image >= collection_.count)
        throw input_error("{} is of image {}, but they count from 0 to {}", items.name_of(i), image,
                          collection_.count - 1);
      if (columns == 5 && i > 0 && row[0] < rows(i - 1, 0))
        throw InputError(items.name_of(i) + " is out of order\nSort the boxes by image, as the results are.");
      boxes_[image].push_back({box[0], box[1], box[2], box[3]});
    }
  }

  const RegionSettings& settings_;
  const Collection& collection_;
  Index seed_;
  std::optional<Window> crop_;
  std::vector<ImageSize> sizes_;
  std::vector<std::vector<Window>> boxes_;  // of each image, or of all
  std::vector<Index> first_tiles_;
};

void write_windows(const WindowPlan& plan, const Collection& collection, ResultStream& stream,
                   const Ranks& ranks) {
  std::vector<Index> windows;
  std::vector<Index> images;
  std::vector<Index> tiles;
  for (Index image = 0; ranks.is_root() && image < collection.count; ++image) {
    for (const Window& window : plan.windows_of(image)) {
      windows.insert(windows.end(), {window.top, window.left, window.height, window.width});
      tiles.push_back(std::ssize(images) / plan.windows_per_tile());
      images.push_back(image);
    }
  }
  stream.write("windows", windows);
  stream.write("image", images);
  stream.write("tile", tiles);
  std::vector<std::int32_t> files(collection.ids.size());
  std::iota(files.begin(), files.end(), 0);
  if (!files.empty()) stream.write("files", files);
}

Report extract_regions(const RegionSettings& settings, Runtime& runtime) {
  if (!settings.crop.empty() && !settings.boxes.empty())
    throw input_error("give {} or {}, not both", key("crop"), key("boxes"));
  if (settings.smallest > settings.largest)
    throw input_error("{} {} is above {} {}", key("smallest"), settings.smallest, key("largest"),
                      settings.largest);
  const ImageSet images(settings.images, settings.arrays, runtime);
  Collection collection = images.collection();
  if (!settings.boxes.empty()) collection.inputs.push_back(settings.boxes);
  const WindowPlan plan(settings, images, runtime);
  const Index side = features::feature_count(settings.channels);

  Extraction extraction{.parts = {{"result", {side, side}}}};
  extraction.load = [&](Index number) -> Extraction::Task {
    return [&, number, pixels = images.load(number)]() -> Parts {
      const Image image = pixels();
      if (image.size != plan.size_of(number)) refuse_input(Status::out_of_range, "changed while it was read");
      return {features::window_covariances(image, plan.windows_of(number), settings.channels)};
    };
  };
  for (Index image = 0; image < collection.count; ++image)
    extraction.rows.push_back(plan.tile_numbers(image).size() * plan.windows_per_tile());
  extraction.extra_parts = {{.name = "windows",
                             .element = Element::int64,
                             .shape = {4},
                             .columns = {"top", "left", "height", "width"}},
                            {"image", Element::int64},
                            {"tile", Element::int64}};
  if (!collection.ids.empty())
    extraction.extra_parts.push_back(
        {"files", Element::int32, {collection.count}, false, {}, collection.ids});
  extraction.write_extra_parts = [&](ResultStream& stream) {
    write_windows(plan, collection, stream, runtime.ranks());
  };
  Attributes attributes = provenance(settings, "regions", {});
  attributes["seed"] = runtime.seed();
  return describe_array(
      extract(collection, extraction, settings.output, settings.arrays, attributes, runtime), settings.output,
      runtime);
}

struct PixelSettings {
  ImageSettings images;
  std::string size;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list) {
    list.include(images);
    list.output(output, "An item for each image: .h5, .npy, .csv or .csv.gz").required();
    list.text("size", size, "HEIGHT,WIDTH", "Bring each image to this size, by means over areas")
        .by_default("their own");
    list.include(arrays);
  }
};

/// Images in grey, all of one size. Its constructor is collective.
class GreyImages {
 public:
  GreyImages(const PixelSettings& settings, Runtime& runtime)
      : images_(settings.images, settings.arrays, runtime), resizes_(!settings.size.empty()) {
    if (resizes_) {
      const std::vector<Index> numbers = whole_numbers(settings.size, "size", "HEIGHT,WIDTH");
      size_ = {numbers[0], numbers[1]};
      if (size_.height * size_.width == 0 || size_.height * size_.width > Index{1} << 27)
        throw input_error("{} {} gives no pixels, or more than 2^27", key("size"), settings.size);
    }
    runtime.ranks().on_each([&] {
      for (Index i = 0; size_.height == 0 && i < collection().count; ++i)
        size_ = images_.size_of(i).value_or(size_);
      if (size_.height == 0) throw InputError("none of the images can be read");
    });
  }

  const Collection& collection() const { return images_.collection(); }
  ImageSize size() const { return size_; }
  Index batch() const {
    return resizes_ ? 4 : std::clamp<Index>((1 << 16) / (size_.height * size_.width), 1, 64);
  }

  std::function<Matrix()> load(Index number) const {
    return [this, pixels = images_.load(number)]() -> Matrix {
      const Image image = pixels();
      if (!resizes_ && image.size != size_)
        refuse_input(
            Status::out_of_range,
            fmt::format("has {} x {} pixels, and the first image {} x {}\nBring them to one {}.",
                        image.size.height, image.size.width, size_.height, size_.width, key("size")));
      return features::resized_grey(image, size_);
    };
  }

 private:
  ImageSet images_;
  bool resizes_;
  ImageSize size_;
};

Report extract_pixels(const PixelSettings& settings, Runtime& runtime) {
  const GreyImages images(settings, runtime);
  const Extraction extraction{
      {{"result", {images.size().height, images.size().width}}},
      [&](Index i) -> Extraction::Task { return [grey = images.load(i)] { return Parts{flat(grey())}; }; },
      images.batch()};
  return write_features(images.collection(), extraction, "pixels", settings, runtime);
}

struct BlurSettings : PixelSettings {
  Index kernel = 5;

  void declare(SettingList& list) {  // NOLINT(*-shadowing-base-method): it extends that one
    PixelSettings::declare(list);
    list.integer("kernel", kernel, {2, 31}, "The side of the largest blur, in pixels");
  }
};

Report extract_blur_subspaces(const BlurSettings& settings, Runtime& runtime) {
  const GreyImages images(settings, runtime);
  const Index side = settings.kernel;
  const Index height = images.size().height - side + 1;
  const Index width = images.size().width - side + 1;
  if (height < 1 || width < 1 || height * width <= side * side ||
      height * width * side * side > Index{1} << 26)
    throw input_error("images of {} x {} pixels are too {} for {} {}\nChoose another {}.",
                      images.size().height, images.size().width,
                      std::min(height, width) > side ? "large" : "small", key("kernel"), side, key("size"));
  Extraction extraction{.parts = {{"result", {height * width, side * side}}}};
  extraction.load = [&](Index i) -> Extraction::Task {
    return [side, grey = images.load(i)] { return Parts{flat(features::blur_subspace(grey(), side))}; };
  };
  return write_features(images.collection(), extraction, "blur", settings, runtime);
}

}  // namespace

std::vector<Command> image_commands() {
  return {
      make_command("features regions", "Covariance descriptors of regions in images",
                   "photos/ --windows 100 -o regions.h5", extract_regions),
      make_command("features pixels", "Images as one grey array", "photos/ --size 24,24 -o pixels.h5",
                   extract_pixels),
      make_command("features blur", "Images as subspaces that blur changes little",
                   "photos/ --size 24,24 --kernel 3 -o blur.h5", extract_blur_subspaces),
  };
}

}  // namespace infogeo::drivers
