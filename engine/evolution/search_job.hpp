#pragma once

#include <algorithm>
#include <vector>

#include "engine/evolution/objectives/objectives.hpp"
#include "engine/evolution/optimiser.hpp"
#include "engine/runtime/run_loop.hpp"
#include "kernels/core/buffer.hpp"

namespace infogeo::evolution {

/// A row for each generation. When there are too many, it keeps those of every second, then every fourth, and
/// so on.
class SearchTrace {
 public:
  static constexpr Index columns = 6;
  static constexpr const char* column_names =
      "generation,evaluations,population,best_value,generation_best,generation_median";

  const std::vector<double>& rows() const { return rows_; }
  void restore(std::vector<double> rows) { rows_ = std::move(rows); }

  void record(const SearchProgress& now, Index population) {
    const Index stride = rows_.empty() ? 1 : static_cast<Index>(rows_[0]);
    if (now.generations % stride != 0) return;
    rows_.insert(rows_.end(), {static_cast<double>(now.generations), static_cast<double>(now.evaluations),
                               static_cast<double>(population), now.best_value, now.generation_best,
                               now.generation_median});
    constexpr Index most_rows = Index{1} << 16;
    if (std::ssize(rows_) < most_rows * columns) return;
    for (Index row = 0; row < most_rows / 2; ++row)
      std::copy_n(&rows_[(2 * row + 1) * columns], columns, &rows_[row * columns]);
    rows_.resize(most_rows / 2 * columns);
  }

 private:
  std::vector<double> rows_;
};

constexpr FileFormat search_format{"infogeo-search", 1, "the state of a search"};

/// Throws an InputError that names the first difference from the file's.
void require_same_space(const SearchSpace& space, const Hdf5File& file);

SearchSpace stored_space(const Hdf5File& file);

/// An Optimiser and its objective as a long job. A step is a generation.
class SearchJob final : public Job {
 public:
  SearchJob(const SearchSettings& settings, const SearchSpace& space, const OpenObjective& objective,
            const Run& run, Runtime& runtime);

  const Optimiser& optimiser() const { return optimiser_; }
  const SearchSpace& space() const { return space_; }
  const OpenObjective& objective() const { return objective_; }
  /// Refuses a file whose objective was another, unless it `accepts_changes`.
  void resume(const Hdf5File& file, bool accepts_changes);
  /// The last failure of the first rank that has had one, or an empty text. Collective.
  std::string last_failure() const;

  Index steps_done() const override { return optimiser_.progress().generations; }
  Index last_step() const override { return INT64_MAX; }
  std::string budget_name() const override { return "budget"; }
  std::string ending() const override { return optimiser_.stop_reason(); }
  bool stops_within_a_step() const override { return objective_.objective->runs_programs(); }
  std::string activity() const override { return "searching"; }
  std::string item_name() const override { return "evaluations"; }
  Index items_in(Index steps) const override;

  void step(StopVotes& votes) override;
  std::function<void(const OutputFile&)> snapshot(const RunStatus& status) override;

 private:
  const SearchSpace& space_;
  const OpenObjective& objective_;
  const Run& run_;
  Runtime& runtime_;
  Optimiser optimiser_;
  SearchTrace trace_;
  std::vector<double> on_host_;
  Buffer<double> on_device_;
};

}  // namespace infogeo::evolution
