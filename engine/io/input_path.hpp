#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/io/source.hpp"

namespace infogeo {

/// Throws an InputError that says why, unless `source` is a file, or a pipe, that we may read.
void require_readable_file(const Source& source);

/// Globs, one a line. One fits a file by its name, that name without .gz and the like, or its path in the
/// folder.
struct FolderFilter {
  std::string match;  // empty for all
  std::string exclude;
};

/// Sorted, without hidden files and what a desktop leaves.
std::vector<std::string> files_under(const std::string& folder, const FolderFilter& filter = {});
/// Without a suffix such as .gz.
std::filesystem::path name_under_compression(std::filesystem::path path);

}  // namespace infogeo
