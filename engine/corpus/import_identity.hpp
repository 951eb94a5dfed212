#pragma once

#include <future>
#include <thread>

#include "engine/corpus/import.hpp"

namespace infogeo {

/// What makes an import the same as an earlier one: its settings, and all the content of its files. That is
/// read on a thread of its own, and waited for only when it is needed.
class ImportIdentity {
 public:
  explicit ImportIdentity(ImportSettings settings);

  /// For a checkpoint: a line for the content, and one for each setting.
  std::string key() const;
  /// Throws, naming the difference, unless a checkpoint with this key may be continued.
  void require_key(const std::string& stored, const std::string& file) const;

  /// For the finished corpus.
  Attributes attributes() const;
  /// Whether a finished corpus with these attributes was made from the same files, with the settings that are
  /// given now.
  bool has_made(const Attributes& corpus) const;

 private:
  struct Checksums {
    Index inputs;
    Index word_lists;
  };

  std::string content_line() const;
  std::string sampled_line() const;

  ImportSettings settings_;
  std::shared_future<Checksums> checksums_;
  std::jthread reader_;
};

/// As they stand in a checkpoint's key.
std::string setting_lines(const Attributes& settings);
/// The settings in a checkpoint's key, as text.
Attributes settings_in_key(const std::string& key);

}  // namespace infogeo
