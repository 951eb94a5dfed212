#pragma once

#include "engine/evolution/detail/search_trace.hpp"
#include "engine/evolution/minimize.hpp"

namespace infogeo::evolution {

constexpr FileFormat search_format{"infogeo-search", 1, "the state of a search"};

/// Throws an InputError that names the first difference from the file's.
void require_same_space(const SearchSpace& space, const Hdf5File& file);

SearchSpace stored_space(const Hdf5File& file);

/// An Optimiser and its objective as a long job. A step is a generation.
class SearchJob final : public Job {
 public:
  SearchJob(const MinimizeSettings& settings, const SearchSpace& space, const OpenObjective& objective,
            const Run& run, Runtime& runtime);

  const Optimiser& optimiser() const { return optimiser_; }
  void resume(const Hdf5File& file);

  Index steps_done() const override { return optimiser_.standing().generations; }
  Index last_step() const override { return INT64_MAX; }
  std::string budget_name() const override { return "budget"; }
  std::string ending() const override { return optimiser_.stop_reason(); }
  bool stops_within_a_step() const override {
    return !settings_.objective.command.empty() || !settings_.objective.run.empty();
  }
  std::string activity() const override { return "searching"; }
  std::string item_name() const override { return "evaluations"; }
  Index items_in(Index steps) const override;

  void step(Ballot& ballot) override;
  std::function<void(const OutputFile&)> snapshot(const RunStatus& status) override;

 private:
  const MinimizeSettings& settings_;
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
