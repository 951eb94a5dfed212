#pragma once

#include "engine/evolution/detail/population.hpp"
#include "engine/evolution/optimiser.hpp"

namespace infogeo::evolution {

/// Copies a search's variables out to named arrays, or back in, so that one list of them serves both ways.
class StateExchange {
 public:
  static StateExchange saving(StateArrays& arrays) { return {&arrays, arrays}; }
  static StateExchange restoring(const StateArrays& arrays) { return {nullptr, arrays}; }

  /// Whether it is restored from a state that was saved without this array.
  bool lacks(const std::string& name) const { return saved_ == nullptr && !stored_.contains(name); }
  /// Restoring throws an InputError if the array is missing or has another length.
  void keep(const std::string& name, std::vector<double>& values) const;
  void keep(const std::string& name, Device& device, const Buffer<double>& values) const;
  /// Whole numbers are exact up to 2^53.
  template <class Number>
  void keep(const std::string& name, Number& number) const {
    std::vector<double> one = {static_cast<double>(number)};
    keep(name, one);
    number = static_cast<Number>(one[0]);
  }

 private:
  StateExchange(StateArrays* saved, const StateArrays& stored) : saved_(saved), stored_(stored) {}

  StateArrays* saved_;
  const StateArrays& stored_;
};

/// A search distribution on the host, in the search's coordinates.
struct Marginals {
  std::vector<double> mean;
  std::vector<double> sigmas;
};

/// A search distribution on the device, and its way of following a ranking.
class Strategy {
 public:
  virtual ~Strategy() = default;

  /// Draws the population, and says where this rank's share lies.
  virtual PlaceCandidates draw(Index generation) = 0;
  /// After the population is ranked. Returns false, with nothing changed, if no step can be taken.
  /// Collective.
  virtual bool update() = 0;

  /// Takes a pass over the state, and alters nothing.
  virtual Marginals marginals() = 0;
  virtual void exchange(const StateExchange& state) = 0;
};

/// `population` must outlive it.
std::unique_ptr<Strategy> open_strategy(const SearchSettings& settings, const Marginals& start,
                                        Population& population, Runtime& runtime);

/// Any method but snes.
std::unique_ptr<Strategy> open_full_covariance(const SearchSettings& settings, const Marginals& start,
                                               Population& population, Runtime& runtime);

}  // namespace infogeo::evolution
