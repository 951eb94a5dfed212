#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "engine/corpus/document_builder.hpp"
#include "engine/corpus/spool.hpp"
#include "engine/io/background.hpp"

namespace infogeo {

/// Fills a document from a record, or returns false if it is none. Threads call it at once.
using RecordParser = std::function<bool(std::string_view record, DocumentBuilder& document)>;

/// Takes records in order from a format's reader, has threads parse them, and spools the documents in order.
///
/// Each thread numbers terms for itself. When they hold too many, all write theirs out and start afresh. That
/// ends a segment, and bounds the memory whatever the size of the vocabulary.
class Intake {
 public:
  /// In the order of Note. Those at the end may be left out.
  using Notes = std::vector<std::string_view>;

  /// `after_round` is called now and then, on the caller's thread.
  Intake(Spool& spool, const WordRules& rules, int threads, std::function<void()> after_round,
         Index most_terms = 1 << 22);

  /// Sets the parser of the records that follow. Errors start with `name` and, if it is above 0, the record's
  /// line. Item i of a list has the line ~i.
  void begin(std::string name, RecordParser parser);
  void add(std::string_view record, Index line, const Notes& notes = {});

  /// Waits for all records so far, and throws the error of the first that has one.
  void drain();
  /// Writes out the terms, so that the spool holds all records so far.
  void end_segment();

  /// These count the records that are known to be done.
  Index documents() const { return documents_; }
  Index skipped() const { return skipped_; }

 private:
  struct Input {
    std::string name;
    RecordParser parser;
  };
  struct Chunk {
    std::shared_ptr<const Input> input;
    std::string bytes;  // the records, and then their documents
    Index documents = 0;
    Index skipped = 0;
    int builder = 0;
    Index new_terms = 0;
    Index record_bytes = 0;
  };

  void submit();
  Chunk parse(Chunk chunk);
  static void parse_records(Chunk& chunk, DocumentBuilder& builder);
  void spool_oldest();
  void write_terms();

  Spool& spool_;
  const WordRules& rules_;
  int threads_;
  std::function<void()> after_round_;
  Index most_terms_;
  Index segment_;
  std::vector<std::unique_ptr<DocumentBuilder>> builders_;
  std::mutex mutex_;
  std::vector<int> idle_builders_;  // a stack, so that a thread mostly gets the one in its cache
  std::shared_ptr<const Input> input_;
  Chunk chunk_;
  Index chunks_ = 0;
  Index parsing_bytes_ = 0;
  Index held_terms_ = 0;
  Index documents_ = 0;
  Index skipped_ = 0;
  OrderedTasks<Chunk> parsing_;  // last, so that it ends first
};

}  // namespace infogeo
