#pragma once

#include <chrono>
#include <optional>
#include <string_view>

namespace infogeo {

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Seconds in `90s`, `10m`, `4h`, `2d` or `[D-]HH:MM:SS`. Never a bare number, whose unit Slurm reads
/// otherwise.
std::optional<double> parse_duration(std::string_view text);

}  // namespace infogeo
