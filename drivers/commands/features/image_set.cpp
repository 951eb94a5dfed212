#include "drivers/commands/features/image_set.hpp"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <set>

#include "engine/data/items.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/input_path.hpp"
#include "engine/io/text/decoder.hpp"

namespace infogeo::drivers {
namespace {

namespace fs = std::filesystem;

bool has_picture_name(const std::string& path) {
  return fnmatch("*.@(png|jpg|jpeg|jpe|jfif|tif|tiff|bmp|gif|webp|heic|avif|pgm|ppm)", path.c_str(),
                 FNM_CASEFOLD | FNM_EXTMATCH) == 0;
}

bool is_picture(const std::string& path) { return has_picture_name(path) || is_image_file(path); }

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

Labels folders_of(const std::vector<std::string>& files) {
  std::vector<std::string> folders;
  folders.reserve(files.size());
  for (const std::string& file : files) {
    const std::string folder = fs::absolute(file).lexically_normal().parent_path().filename();
    folders.push_back(folder.empty() ? "/" : file_name_text(folder));
  }
  return text_labels("the images' folders", folders);
}

/// For each file, the row whose name is its path or an end of that. Empty if rows pair by position.
std::vector<Index> rows_named(const std::vector<std::string>& files, const Labels& labels) {
  std::map<std::string, Index> rows;
  bool are_row_numbers = true;
  for (Index row = 0; const std::string& id : labels.rows.ids) {
    are_row_numbers &= id == std::to_string(row) || id == std::to_string(row + 1);
    std::string path = id;
    std::ranges::replace(path, '\\', '/');
    if (!rows.emplace(fs::path(path).lexically_normal(), row++).second)
      throw input_error("{} has two rows for '{}'", labels.source, id);
  }
  const auto row_of = [&](const std::string& file) {
    const std::string path = file_name_text(fs::absolute(file).lexically_normal().string());
    for (std::string_view end = path;; end.remove_prefix(end.find('/') + 1)) {
      for (const std::string_view name : {end, end.substr(0, end.rfind('.'))}) {
        if (const auto found = rows.find(std::string(name)); found != rows.end()) return found->second;
      }
      if (end.find('/') == std::string_view::npos) return Index{-1};
    }
  };
  std::vector<Index> places;
  std::ranges::transform(files, std::back_inserter(places), row_of);
  if (std::ranges::max(places) < 0 && std::ranges::none_of(labels.rows.ids, has_picture_name)) return {};
  std::vector<bool> is_taken(places.size());
  for (Index file = 0; file < std::ssize(files); ++file) {
    if (places[file] >= 0 && !is_taken[places[file]]) {
      is_taken[places[file]] = true;
      continue;
    }
    if (are_row_numbers) return {};
    throw input_error("{} has no row of its own for {}", labels.source, files[file]);
  }
  return places;
}

}  // namespace

ImageSet::ImageSet(const ImageSettings& settings, const ArraySettings& arrays, Runtime& runtime)
    : skips_bad_items_(arrays.skips_bad_items()) {
  const Ranks& ranks = runtime.ranks();
  const Source& first = settings.inputs.at(0);
  bool are_files = false;
  ranks.on_root([&] {
    are_files = settings.inputs.size() > 1 ||
                (!first.is_memory() && (is_folder(first.path()) || is_picture(first.path())));
  });
  if (ranks.sum(are_files ? 1 : 0) == 0) {
    open_array(first, arrays, ranks);
    if (array_) collection_.labels = labels_of(*array_, settings.labels, ranks);
  } else {
    ranks.on_each([&] { list_files(settings.inputs, runtime); });
    if (const auto other = ranks.first_to_differ(
            static_cast<Index>(std::hash<std::string>{}(fmt::format("{}", collection_.ids)))))
      throw input_error("rank {} sees other image files than rank 0\nPut them on a shared file system.",
                        *other);
    ranks.on_each([&] { label_files(settings.labels); });
  }
  if (!settings.labels.empty()) collection_.inputs.push_back(settings.labels);
}

void ImageSet::open_array(const Source& source, const ArraySettings& arrays, const Ranks& ranks) {
  Items items(source, {.item_rank = 2}, arrays, ranks);
  const Shape& batch = items.array().batch_shape();
  const bool is_batch_last = arrays.batch_axis == BatchAxis::last;
  Index channels = items.array().item_shape()[1];
  if (is_batch_last && batch.size() > 1) channels = batch[0];
  if (std::ssize(batch) > (is_batch_last ? 1 : 0) && (channels == 1 || channels == 3 || channels == 4))
    items = Items(source, {.item_rank = 3}, arrays, ranks);
  if (items.array().batch_shape().size() > 1)
    throw input_error(
        "{} has too many axes for images, or its colours come first\nGive count x height x width, and then "
        "1, 3 or 4 channels if there are any.",
        items.array().name());
  if (items.size() * items.array().item_size() == 0)
    throw InputError(items.array().name() + " has no pixels");
  collection_ = {
      .count = items.size(), .name_of = [items](Index i) { return items.name_of(i); }, .inputs = {source}};
  array_ = items;
}

void ImageSet::list_files(const std::vector<Source>& inputs, const Runtime& runtime) {
  for (const Source& source : inputs) {
    const std::string& input = source.path();
    if (!is_folder(input)) {
      files_.push_back(input);
      continue;
    }
    const std::size_t before = files_.size();
    std::vector<std::string> others;
    for (const std::string& file : files_under(input)) (is_picture(file) ? files_ : others).push_back(file);
    if (files_.size() == before) throw input_error("the folder {} has no PNG or JPEG files", input);
    if (!others.empty())
      runtime.warn(
          fmt::format("left out {} files that are not images, such as {}", others.size(), others[0]));
  }
  collection_.count = std::ssize(files_);
  collection_.inputs.assign(files_.begin(), files_.end());
  collection_.name_of = [files = files_](Index i) { return files[i]; };
  for (const std::string& file : files_) collection_.ids.push_back(file_name_text(file));
}

void ImageSet::label_files(const Source& source) {
  if (source.empty()) {
    collection_.labels = folders_of(files_);
    return;
  }
  std::set<std::string> stems;
  for (const std::string& id : collection_.ids) stems.insert(fs::path(id).stem());
  const auto names_a_file = [&](const std::string& cell) {
    return has_picture_name(cell) ||
           (stems.contains(cell) && cell.find_first_not_of("0123456789") != std::string::npos);
  };
  Labels labels = read_labels(source, collection_.count, {.names_an_item = names_a_file});
  const std::vector<std::int32_t> codes = labels.codes;
  for (Index image = 0; const Index row : rows_named(files_, labels)) labels.codes[image++] = codes[row];
  collection_.labels = std::move(labels);
}

std::optional<ImageSize> ImageSet::size_of(Index image) const {
  if (array_) return ImageSize{array_->array().item_shape()[0], array_->array().item_shape()[1]};
  try {
    return read_image_size(files_[image]);
  } catch (const InputError&) {
    if (!skips_bad_items_) throw;
    return std::nullopt;
  }
}

std::function<Image()> ImageSet::load(Index image) const {
  if (!array_) return [path = files_[image]] { return read_image(path); };
  const Shape& shape = array_->array().item_shape();
  const Index stored = shape.size() == 2 ? 1 : shape[2];
  Image pixels{{shape[0], shape[1]}, stored == 1 ? 1 : 3, std::vector<float>(array_->array().item_size())};
  array_->read({image, image + 1}, pixels.values.data());
  return [pixels = std::move(pixels), stored]() mutable {
    const Index count = pixels.size.height * pixels.size.width * pixels.channels;
    for (Index i = 0; stored == 4 && i < count; ++i) pixels.values[i] = pixels.values[i + i / 3];
    pixels.values.resize(count);
    if (!std::ranges::all_of(pixels.values, [](float value) { return std::isfinite(value); }))
      features::refuse_input(Status::not_finite, "has a pixel that is not finite");
    return std::move(pixels);
  };
}

}  // namespace infogeo::drivers
