#pragma once

#include "engine/features/commands.hpp"
#include "engine/features/extraction.hpp"
#include "engine/io/images/image.hpp"

namespace infogeo::features {

/// Image files, folders of them, or one array of images.
class ImageSet {
 public:
  /// Collective.
  ImageSet(const ImageSettings& settings, const ArraySettings& arrays, Runtime& runtime);

  const Sources& sources() const { return sources_; }
  /// Nothing for a file that cannot be read, if bad items are skipped.
  std::optional<ImageSize> size_of(Index image) const;
  /// What it returns is the slow part, for any thread.
  std::function<Image()> load(Index image) const;

 private:
  void open_array(const std::string& specification, const ArraySettings& arrays, const Ranks& ranks);
  void list_files(const std::vector<std::string>& inputs, const Runtime& runtime);
  void label_files(const std::string& specification);

  bool skips_bad_items_;
  Sources sources_;
  std::optional<Items> array_;
};

}  // namespace infogeo::features
