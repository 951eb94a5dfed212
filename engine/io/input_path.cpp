#include "engine/io/input_path.hpp"

#include <fmt/ranges.h>
#include <fnmatch.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "engine/io/errors.hpp"
#include "engine/io/text/line_reader.hpp"

namespace infogeo {

void require_readable_file(const Source& source) {
  const std::filesystem::path path = source.path();
  if (access(path.c_str(), R_OK) != 0) {
    throw InputError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)),
                     ErrorCode::unreadable);
  }
  if (std::filesystem::is_directory(path)) {
    throw input_error("{} is a folder, and a file is needed", path.string());
  }
}

namespace {

/// An import may write into the folder that it reads, and counts have their words beside them.
bool is_of_ours(const std::string& name) {
  return std::ranges::any_of(std::array{".h5", ".partial", ".vocab", ".documents.csv"},
                             [&](const char* end) { return name.ends_with(end); });
}

bool fits_any(const std::vector<std::string>& globs, const std::filesystem::path& inside) {
  return std::ranges::any_of(globs, [&](const std::string& glob) {
    const std::filesystem::path name = glob.find('/') == std::string::npos ? inside.filename() : inside;
    return glob == name.string() || fnmatch(glob.c_str(), name.c_str(), FNM_CASEFOLD) == 0 ||
           fnmatch(glob.c_str(), name_under_compression(name).c_str(), FNM_CASEFOLD) == 0;
  });
}

}  // namespace

std::filesystem::path name_under_compression(std::filesystem::path path) {
  for (const char* compression : {".gz", ".bz2", ".xz", ".zst"}) {
    if (strcasecmp(path.extension().c_str(), compression) == 0) path.replace_extension();
  }
  return path;
}

std::vector<std::string> files_under(const std::string& folder, const FolderFilter& filter) {
  const std::vector<std::string> wanted = split_at(filter.match, '\n');
  const std::vector<std::string> unwanted = split_at(filter.exclude, '\n');
  namespace fs = std::filesystem;
  std::vector<std::string> files;
  try {
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink);
         entry != end(entry); ++entry) {
      const std::string name = entry->path().filename();
      const fs::path inside = entry->path().lexically_relative(folder);
      if (fits_any(unwanted, inside) || name.starts_with('.') || name.starts_with("~$") ||
          name == "__MACOSX" || name == "Thumbs.db" || name == "desktop.ini") {
        entry.disable_recursion_pending();
      } else if (!entry->is_directory() && !is_of_ours(name) &&
                 (wanted.empty() || fits_any(wanted, inside))) {
        if (!entry->is_regular_file())
          throw input_error("{} is not a file, or a link to none\nRemove it, or leave it out with {}.",
                            entry->path().string(), key("exclude"));
        files.push_back(entry->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw InputError(fmt::format("cannot read the folder {}: {}", folder, error.code().message()),
                     ErrorCode::unreadable);
  }
  if (files.empty())
    throw input_error("the folder {} has no files{}", folder,
                      wanted.empty() ? "" : fmt::format(" that match {}", fmt::join(wanted, " or ")));
  std::ranges::sort(files);
  return files;
}

}  // namespace infogeo
