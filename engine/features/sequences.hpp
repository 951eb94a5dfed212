#pragma once

#include "engine/features/commands.hpp"
#include "engine/features/extraction.hpp"

namespace infogeo::features {

/// Time series, sets or outlines: each is some samples, and each sample a vector.
class Sequences {
 public:
  /// With `samples_come_first`, an array of more than two axes needs no --sample-axis. Collective.
  Sequences(const SequenceSettings& settings, bool samples_come_first, const ArraySettings& arrays,
            const Ranks& ranks);

  Index width() const { return width_; }
  double epsilon() const { return items_.epsilon<double>(); }
  const Sources& sources() const { return sources_; }

  /// Of `compute`, which gets a sequence's samples as rows, all finite.
  Extraction extraction(std::vector<std::pair<std::string, Shape>> parts,
                        std::function<Parts(const Matrix&)> compute) const;

 private:
  void divide_by_axis(const SequenceSettings& settings, bool samples_come_first);
  void divide_at_offsets(const std::string& specification, const Ranks& ranks);
  void divide_by_groups(const SequenceSettings& settings, const Ranks& ranks);
  Matrix read(Index sequence) const;

  Items items_;
  Index width_;
  Sources sources_;
  /// The items that are each sequence's samples. Without them, each item is a sequence.
  std::vector<std::vector<Index>> members_;
  bool is_sideways_ = false;
};

}  // namespace infogeo::features
