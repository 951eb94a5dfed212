#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace infogeo::evolution {

/// Finds the text of a value in what a program has written.
class ValueFinder {
 public:
  /// The value is the last match's first group, or all of it. With an empty `regex` it is the last line.
  explicit ValueFinder(const std::string& regex);

  /// Looks at the end of the file, if that is very long.
  std::optional<std::string> find_in(const std::filesystem::path& file) const;

 private:
  std::function<std::optional<std::string>(std::string_view line)> find_in_line_;
};

}  // namespace infogeo::evolution
