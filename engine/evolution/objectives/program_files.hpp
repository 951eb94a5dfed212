#pragma once

// The files that an objective's command line names: the program, its script, and their data.

#include <optional>
#include <string>
#include <vector>

#include "engine/io/source.hpp"

namespace infogeo::evolution {

std::string whole_file(const Source& file);
/// A checksum and the length. Stored runs hold these.
std::string content_digest(std::string_view bytes);

/// The files that exist, each once. `with_absent` adds absolute paths that do not exist yet.
std::vector<std::string> files_named_in(const std::string& command_line, bool with_absent = false);

/// A line for each file, with a digest of its content and its name.
std::string describe_files(const std::vector<std::string>& files);
/// The first of the files `before` whose content is not that of one of the files `now`.
std::optional<std::string> changed_file(const std::string& before, const std::string& now);

/// Watches the files that all workers see. One that a program writes could carry a value to another
/// candidate.
class SharedFiles {
 public:
  explicit SharedFiles(const std::vector<std::string>& paths);

  /// Throws if one has been written over. A log that only grows does no harm.
  void require_unwritten();

 private:
  struct Watched {
    std::string path;
    std::string start;  // its first bytes
    Index size = 0;
    Index modified = 0;
    bool is_original = true;
  };

  static Watched look_at(const std::string& path, bool reads);

  std::vector<Watched> files_;
};

}  // namespace infogeo::evolution
