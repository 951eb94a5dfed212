#include "engine/io/input_path.hpp"

#include <fmt/format.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "engine/io/loans.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {

void require_readable_file(const std::filesystem::path& path) {
  if (Loans::find(path) != nullptr)
    Loans::refuse(path, "a path, since this command cannot read it from memory");
  if (access(path.c_str(), R_OK) != 0) {
    throw InputError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
  }
  if (std::filesystem::is_directory(path)) {
    throw InputError(fmt::format("{} is a folder, and a file is needed", path.string()));
  }
}

namespace {

/// An import may write into the folder that it reads, and counts have their words beside them.
bool is_of_ours(const std::string& name) {
  return std::ranges::any_of(std::array{".h5", ".partial", ".vocab", ".documents.csv"},
                             [&](const char* end) { return name.ends_with(end); });
}

}  // namespace

std::vector<std::string> files_under(const std::string& folder, const std::string& match) {
  namespace fs = std::filesystem;
  std::vector<std::string> files;
  try {
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink);
         entry != end(entry); ++entry) {
      const std::string name = entry->path().filename();
      if (name.starts_with('.') || name.starts_with("~$") || name == "__MACOSX" || name == "Thumbs.db" ||
          name == "desktop.ini") {
        entry.disable_recursion_pending();
      } else if (!entry->is_directory() && !is_of_ours(name) &&
                 (match.empty() || fnmatch(match.c_str(), name.c_str(), FNM_CASEFOLD) == 0)) {
        if (!entry->is_regular_file())
          throw InputError(fmt::format("{} is not a file, or a link to none", entry->path().string()));
        files.push_back(entry->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw InputError(fmt::format("cannot read the folder {}: {}", folder, error.code().message()));
  }
  if (files.empty())
    throw InputError(
        fmt::format("the folder {} has no files{}", folder, match.empty() ? "" : " that match " + match));
  std::ranges::sort(files);
  return files;
}

}  // namespace infogeo
