#pragma once

#include "engine/corpus/formats/formats.hpp"

namespace infogeo {

/// Takes a sparse matrix's entries in any order, and gives the intake its rows. They wait on the disk, in
/// buckets of rows, and one bucket at a time is sorted in memory.
class Triples {
 public:
  /// `entries` is a claim, and only sets the number of buckets. The shape is the file's, before --transpose.
  Triples(std::string name, Index rows, Index columns, Index entries, Reading& reading);

  /// Both count from 0, and lie within the shape.
  void add(Index row, Index column, Index count);
  void finish(const DocumentNotes& notes = {});

 private:
  struct Triple {
    Index document;
    Entry entry;
  };
  void spill(std::size_t bucket);
  std::vector<Triple> sorted_bucket(Index bucket) const;

  std::string name_;
  Reading& reading_;
  Index documents_;
  Index terms_;
  Index entries_ = 0;
  Spool spool_;
  std::vector<std::vector<Triple>> buckets_;
  Index bucket_rows_ = 1;
};

}  // namespace infogeo
