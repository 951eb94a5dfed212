#pragma once

// One rank's file of a journal. docs/objectives.md gives the format.

#include <atomic>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "engine/evolution/objective.hpp"
#include "engine/io/descriptor.hpp"

namespace infogeo::evolution {

struct JournalHeader {
  Index dimension = 0;
  std::vector<std::string> names;     // or none
  std::vector<std::string> identity;  // of the objective, as key=value

  bool operator==(const JournalHeader&) const = default;
};

std::filesystem::path journal_folder(const std::string& state);
std::filesystem::path journal_file(const std::string& state, int rank);
/// The files that exist, of any number of ranks.
std::vector<std::filesystem::path> journal_files(const std::string& state);

class JournalReader {
 public:
  explicit JournalReader(const std::filesystem::path& path);

  const JournalHeader& header() const { return header_; }
  /// The number of records, without a torn last one.
  Index records() const { return records_; }
  /// Where the last whole record ends.
  Index end() const;

  /// Nothing if the record is damaged.
  std::optional<Evaluation> read(Index record);
  /// The point of the record just read.
  Point point() const;

 private:
  std::string name_;
  std::ifstream file_;
  JournalHeader header_;
  Index start_ = 0;
  Index records_ = 0;
  Index next_ = 0;
  std::vector<double> words_;
};

/// A record is with the operating system when `append` returns, so it outlives a killed job. A thread syncs
/// it within a second, so that no worker waits for the disk.
class JournalWriter {
 public:
  /// Continues the file if it exists.
  JournalWriter(const std::filesystem::path& path, const JournalHeader& header);

  void append(const Evaluation& evaluation, Point point);

 private:
  void write_all(std::string_view bytes) const;
  void keep_synced(const std::stop_token& stop);
  void require(bool done) const;

  std::string name_;
  Descriptor file_;
  std::string record_;
  std::atomic<bool> unsynced_ = false;
  std::atomic<int> sync_error_ = 0;
  std::jthread syncer_;
};

}  // namespace infogeo::evolution
