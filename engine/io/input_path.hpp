#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace infogeo {

/// Throws an InputError that says why, unless `path` is something other than a folder that we may read.
void require_readable_file(const std::filesystem::path& path);

/// Sorted, without hidden files and what a desktop leaves. `match` is a glob for their names, or empty.
std::vector<std::string> files_under(const std::string& folder, const std::string& match);

}  // namespace infogeo
