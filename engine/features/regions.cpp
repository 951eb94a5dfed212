#include <fmt/format.h>

#include "engine/data/whole_array.hpp"
#include "engine/features/image_set.hpp"
#include "engine/features/region_covariance.hpp"
#include "kernels/core/error.hpp"
#include "kernels/core/random.hpp"

namespace infogeo::features {
namespace {

/// Which windows are described. Its constructor is collective.
class WindowPlan {
 public:
  WindowPlan(const RegionSettings& settings, const ImageSet& images, Runtime& runtime)
      : settings_(settings), sources_(images.sources()), seed_(runtime.seed()), boxes_(1), first_tiles_{0} {
    const Ranks& ranks = runtime.ranks();
    if (!settings.crop.empty()) {
      const std::vector<Index> n = whole_numbers(settings.crop, key("crop"), "TOP,LEFT,HEIGHT,WIDTH");
      crop_ = Window{n[0], n[1], n[2], n[3]};
    }
    ranks.on_each([&] {
      const Range share = Range{0, sources_.count}.piece(ranks.rank(), ranks.size());
      for (Index image = share.first; image < share.last; ++image)
        sizes_.push_back(images.size_of(image).value_or(ImageSize{}));
    });
    sizes_ = ranks.join(sizes_);
    if (!settings.boxes.empty()) read_boxes(ranks);
    for (Index image = 0; image < sources_.count; ++image)
      first_tiles_.push_back(first_tiles_.back() + count_tiles(image));
  }

  ImageSize size_of(Index image) const { return sizes_[image]; }
  Index windows_per_tile() const { return settings_.windows.value_or(1); }
  Range tile_numbers(Index image) const { return {first_tiles_[image], first_tiles_[image + 1]}; }

  std::vector<Window> windows_of(Index image) const {
    std::vector<Window> tiles = tiles_of(image);
    if (!settings_.windows) return tiles;
    std::vector<Window> windows;
    for (Index number = first_tiles_[image]; const Window& tile : tiles) {
      Random random(seed_, RandomUse::image_windows, number++);
      const auto up_to = [&](Index most) { return random.below(most + 1); };
      const Index largest = std::min({settings_.largest, tile.height, tile.width});
      for (Index i = 0; i < windows_per_tile(); ++i) {
        const Index side = largest == 0 ? 0 : settings_.smallest + up_to(largest - settings_.smallest);
        windows.push_back(
            {tile.top + up_to(tile.height - side), tile.left + up_to(tile.width - side), side, side});
      }
    }
    return windows;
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
      throw InputError(
          fmt::format("{} is {} pixels high and {} wide; the region of {} x {} from row {} and column {} {}",
                      sources_.name_of(image), size.height, size.width, area.height, area.width, area.top,
                      area.left, why));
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
    if (columns == 5) boxes_.resize(sources_.count);
    const Matrix rows = WholeArray(items, {}, ranks).rows;
    for (Index i = 0; i < rows.rows(); ++i) {
      const Eigen::ArrayXd row = rows.row(i);
      if ((row != row.floor() || row < 0 || row > INT32_MAX).any())
        throw InputError(items.name_of(i) + " is no box: it needs whole numbers from 0");
      const Eigen::ArrayX<Index> box = row.tail(4).cast<Index>();
      const auto image = static_cast<Index>(columns == 5 ? row[0] : 0);
      if (image >= sources_.count)
        throw InputError(fmt::format("{} is of image {}, but they count from 0 to {}", items.name_of(i),
                                     image, sources_.count - 1));
      if (columns == 5 && i > 0 && row[0] < rows(i - 1, 0))
        throw InputError(items.name_of(i) + " is out of order\nSort the boxes by image, as the results are.");
      boxes_[image].push_back({box[0], box[1], box[2], box[3]});
    }
  }

  const RegionSettings& settings_;
  const Sources& sources_;
  Index seed_;
  std::optional<Window> crop_;
  std::vector<ImageSize> sizes_;
  std::vector<std::vector<Window>> boxes_;  // of each image, or of all
  std::vector<Index> first_tiles_;
};

void write_windows(const WindowPlan& plan, const Sources& sources, ResultStream& stream, const Ranks& ranks) {
  std::vector<Index> windows;
  std::vector<Index> images;
  std::vector<Index> tiles;
  for (Index image = 0; ranks.is_root() && image < sources.count; ++image) {
    for (const Window& window : plan.windows_of(image)) {
      windows.insert(windows.end(), {window.top, window.left, window.height, window.width});
      tiles.push_back(std::ssize(images) / plan.windows_per_tile());
      images.push_back(image);
    }
  }
  stream.write("windows", windows);
  stream.write("image", images);
  stream.write("tile", tiles);
  std::vector<std::int32_t> files(sources.ids.size());
  std::iota(files.begin(), files.end(), 0);
  if (!files.empty()) stream.write("files", files);
}

}  // namespace

void RegionSettings::declare(SettingList& list) {
  list.include(images);
  list.output(output, "A matrix for each window, with its /image and /tile: .h5, .npy, .csv or .csv.gz")
      .required();
  list.choice("channels", channels, {"texture", "position", "colour"},
              "Grey and four derivatives; with x and y too; or with x, y and colours for grey");
  list.text("crop", crop, "TOP,LEFT,HEIGHT,WIDTH", "The region of each image to use").by_default("all");
  list.text("boxes", boxes, "ARRAY", "Regions instead: rows of [image,] top, left, height, width")
      .by_default("none");
  list.integer("tile", tile, {2, INT32_MAX}, "Cut regions into squares of this side")
      .by_default("one tile each");
  list.integer("windows", windows, {1, 1 << 26}, "Draw this many square windows in each tile")
      .by_default("the whole tile");
  list.integer("smallest", smallest, {2, INT32_MAX}, "The least side of a drawn window");
  list.integer("largest", largest, {2, INT32_MAX}, "The greatest");
  list.include(arrays);
}

ArrayResult region_covariances(const RegionSettings& settings, Runtime& runtime) {
  if (!settings.crop.empty() && !settings.boxes.empty())
    throw InputError(fmt::format("give {} or {}, not both", key("crop"), key("boxes")));
  if (settings.smallest > settings.largest)
    throw InputError(fmt::format("{} {} is above {} {}", key("smallest"), settings.smallest, key("largest"),
                                 settings.largest));
  const ImageSet images(settings.images, settings.arrays, runtime);
  Sources sources = images.sources();
  if (!settings.boxes.empty()) sources.files.push_back(settings.boxes);
  const WindowPlan plan(settings, images, runtime);
  PixelFeatures features = settings.channels == "position" ? PixelFeatures::position : PixelFeatures::texture;
  if (settings.channels == "colour") features = PixelFeatures::colour;
  const auto side = static_cast<Index>(features);

  Extraction extraction{{{"result", {side, side}}}, [&](Index number) -> Extraction::Task {
                          return [&, number, pixels = images.load(number)]() -> Parts {
                            const Image image = pixels();
                            if (image.size != plan.size_of(number))
                              refuse_source(Status::out_of_range, "changed while it was read");
                            return {window_covariances(image, plan.windows_of(number), features)};
                          };
                        }};
  for (Index image = 0; image < sources.count; ++image)
    extraction.rows.push_back(plan.tile_numbers(image).size() * plan.windows_per_tile());
  extraction.notes = {{.name = "windows",
                       .element = Element::int64,
                       .shape = {4},
                       .columns = {"top", "left", "height", "width"}},
                      {"image", Element::int64},
                      {"tile", Element::int64}};
  if (!sources.ids.empty())
    extraction.notes.push_back({"files", Element::int32, {sources.count}, false, {}, sources.ids});
  extraction.write_notes = [&](ResultStream& stream) {
    write_windows(plan, sources, stream, runtime.ranks());
  };
  Attributes attributes = recorded_operation(settings, "regions");
  attributes["seed"] = runtime.seed();
  return extract(sources, extraction, settings.output, settings.arrays, attributes, runtime);
}

}  // namespace infogeo::features
