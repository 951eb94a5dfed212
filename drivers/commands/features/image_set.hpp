#pragma once

#include "drivers/commands/command.hpp"
#include "engine/features/extraction.hpp"
#include "engine/io/images/image.hpp"

namespace infogeo::drivers {

struct ImageSettings {
  std::vector<Source> inputs;
  Source labels;

  void declare(SettingList& list) {
    list.arguments("inputs", inputs, "PNG or JPEG files, folders of them, or one array of images");
    list.input("labels", labels, "ARRAY", "A class for each image, to pass on as /labels")
        .by_default("a file's folder");
  }
};

/// Image files, folders of them, or one array of images.
class ImageSet {
 public:
  /// Collective.
  ImageSet(const ImageSettings& settings, const ArraySettings& arrays, Runtime& runtime);

  const features::Collection& collection() const { return collection_; }
  /// Returns nothing for a file that cannot be read, if bad items are skipped.
  std::optional<ImageSize> size_of(Index image) const;
  /// Returns the slow part of the reading, which any thread may run.
  std::function<Image()> load(Index image) const;

 private:
  void open_array(const Source& source, const ArraySettings& arrays, const Ranks& ranks);
  void list_files(const std::vector<Source>& inputs, const Runtime& runtime);
  void label_files(const Source& source);

  bool skips_bad_items_;
  features::Collection collection_;
  std::vector<std::string> files_;
  std::optional<Items> array_;  // in place of files
};

}  // namespace infogeo::drivers
