#pragma once

#include <functional>
#include <future>

#include "engine/io/background.hpp"
#include "engine/io/output_file.hpp"

namespace infogeo {

/// Writes one checkpoint at a time, while the job goes on.
class CheckpointWriter {
 public:
  /// `expected_seconds` stands until a write has been timed.
  CheckpointWriter(const OutputFile& output, double expected_seconds)
      : output_(output), seconds_(expected_seconds) {}

  /// `write_draft` makes the file, which is then published. Call `wait` first.
  void start(std::function<void(const OutputFile&)> write_draft);
  /// Throws what the last write threw.
  void wait();

  bool is_busy() const;
  bool has_failed() const { return failed_; }
  /// How long a write takes.
  double seconds() const { return seconds_; }

 private:
  const OutputFile& output_;
  std::atomic<double> seconds_;
  std::atomic<bool> failed_ = false;
  std::future<void> writing_;
  Background background_;
};

}  // namespace infogeo
