#include "engine/evolution/optimiser.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "engine/evolution/detail/coordinates.hpp"
#include "engine/evolution/search_space.hpp"
#include "engine/io/errors.hpp"

namespace infogeo::evolution {
namespace {

/// The parameters that no equal bounds fix. A search runs over these alone, since a direction in which
/// nothing changes would never narrow.
class FreeParameters {
 public:
  explicit FreeParameters(const SearchSpace& whole) : fixed_values_(whole.start) {
    for (Index j = 0; j < whole.size(); ++j) {
      if (whole.is_fixed(j)) continue;
      places_.push_back(j);
      for (const auto list :
           {&SearchSpace::start, &SearchSpace::sigma, &SearchSpace::lower, &SearchSpace::upper})
        (space_.*list).push_back((whole.*list)[j]);
      space_.is_log.push_back(whole.is_log[j]);
    }
  }

  const SearchSpace& space() const { return space_; }
  Index all() const { return std::ssize(fixed_values_); }
  bool are_all() const { return std::ssize(places_) == all(); }

  /// Puts the fixed values into each of the points, or else a `filler`.
  std::vector<double> whole(std::span<const double> points, std::optional<double> filler = {}) const {
    std::vector<double> out;
    for (std::size_t first = 0; first < points.size(); first += places_.size()) {
      for (const double value : fixed_values_) out.push_back(filler.value_or(value));
      for (std::size_t k = 0; k < places_.size(); ++k)
        out[out.size() - all() + places_[k]] = points[first + k];
    }
    return out;
  }

 private:
  SearchSpace space_;
  std::vector<Index> places_;
  std::vector<double> fixed_values_;
};

/// Why one search has ended. Stored runs depend on these values.
enum class Ending { none, converged, flat, diverged, stagnant, failing };

/// Decides when one search has ended.
class StopCriteria {
 public:
  /// With `impatient`, as when a restart is to come, a search that only wanders ends too.
  StopCriteria(Index dimension, Index population, bool impatient);

  /// Judges a generation by its values.
  Ending after(const Ranking& ranking);
  /// Judges the distribution itself. That takes a pass over the state, so it is not asked every generation.
  Ending judge(const Marginals& now, const Coordinates& coordinates, double tolerance);

  /// For a search that goes on after it has converged.
  void allow_more() { on_level_ = idle_ = at_width_ = 0; }

  void exchange(const StateExchange& state);

 private:
  Index population_;
  Index level_limit_;
  Index idle_limit_;
  double level_ = NAN;  // the best value of each recent generation
  double best_ = HUGE_VAL;
  double best_median_ = HUGE_VAL;
  bool varied_ = false;
  double width_ = 1;    // the widest standard deviation over its first, when that last changed tenfold
  Index on_level_ = 0;  // generations in a row
  Index idle_ = 0;
  Index at_width_ = 0;
  Index failing_ = 0;
};

StopCriteria::StopCriteria(Index dimension, Index population, bool impatient)
    : population_(population),
      level_limit_(10 + std::min<Index>(30 * dimension / population, 200)),
      idle_limit_(impatient ? 100 + static_cast<Index>(100 * std::pow(dimension, 1.5)) / population
                            : INT64_MAX) {}

Ending StopCriteria::after(const Ranking& ranking) {
  constexpr Index few_generations = 10;
  if (ranking.failures == population_) return ++failing_ >= few_generations ? Ending::failing : Ending::none;
  failing_ = 0;
  ++at_width_;

  const bool is_level = std::abs(ranking.best - level_) <= 1e-14 * std::abs(level_);
  // Values that differ only by their rounding do not show that the search has found anything.
  varied_ = varied_ || ranking.worst - ranking.best > 1e-13 * std::abs(ranking.best) ||
            std::abs(ranking.best - level_) > 1e-13 * std::abs(level_);
  on_level_ = is_level ? on_level_ + 1 : 1;
  if (!is_level) level_ = ranking.best;
  if (!varied_ && on_level_ >= few_generations) return Ending::flat;
  if (on_level_ >= level_limit_) return Ending::converged;

  idle_ = ranking.best < best_ || ranking.median < best_median_ ? 0 : idle_ + 1;
  best_ = std::min(best_, ranking.best);
  best_median_ = std::min(best_median_, ranking.median);
  return idle_ / 2 >= idle_limit_ ? Ending::stagnant : Ending::none;
}

Ending StopCriteria::judge(const Marginals& now, const Coordinates& coordinates, double tolerance) {
  const Marginals& first = coordinates.first();
  bool narrow = true;
  double width = 0;
  for (std::size_t j = 0; j < now.mean.size(); ++j) {
    // Far enough from overflow for the generations until the next look.
    const double limit = std::min(1e30 * std::max(first.sigmas[j], std::abs(first.mean[j])), 1e200);
    if (!(now.sigmas[j] + std::abs(now.mean[j]) < limit)) return Ending::diverged;
    width = std::max(width, now.sigmas[j] / first.sigmas[j]);
    narrow = narrow && now.sigmas[j] <= std::max({tolerance * first.sigmas[j], 4e-16 * std::abs(now.mean[j]),
                                                  1e-150 * first.sigmas[j]});
  }
  if (narrow && coordinates.is_resolved(now, tolerance)) return Ending::converged;
  if (width < width_ / 10 || width > 10 * width_) std::tie(width_, at_width_) = std::pair(width, 0);
  // It creeps along a ridge, improving all the time by next to nothing.
  return width < 1e-4 && at_width_ >= idle_limit_ ? Ending::stagnant : Ending::none;
}

void StopCriteria::exchange(const StateExchange& state) {
  state.keep("level", level_);
  state.keep("search_best", best_);
  state.keep("search_best_median", best_median_);
  state.keep("varied", varied_);
  state.keep("on_level", on_level_);
  state.keep("idle", idle_);
  state.keep("width", width_);
  state.keep("at_width", at_width_);
  state.keep("failing", failing_);
}

}  // namespace

void SearchSettings::complete(Index dimension) {
  const auto refuse_if = [&](bool given, const char* setting) {
    if (given) throw input_error("{} does not go with {}", key(setting), key("method", name_of(method)));
  };
  refuse_if(adaptation_sampling && method != Method::xnes, "adaptation-sampling");
  refuse_if(scale_rate && (method == Method::path_xnes || method == Method::search_gradient), "scale-rate");
  refuse_if(shape_rate && (method == Method::path_xnes || method == Method::snes), "shape-rate");
  constexpr Index largest_full = 20000;
  if (method != Method::snes && dimension > largest_full)
    throw input_error("{} keeps a d x d matrix, so d may be at most {}, not {}\nUse {}.",
                      key("method", name_of(method)), largest_full, dimension, key("method", "snes"));

  if (!population) population = 4 + static_cast<Index>(3 * std::log(dimension));
  if (!max_evaluations) max_evaluations = std::max(100'000 * dimension, 1000 * *population);
  if (*max_evaluations < *population)
    throw input_error("{} {} is less than one generation of {}", key("max-evaluations"), *max_evaluations,
                      *population);
}

/// One search after another, until a restart is no longer allowed.
class Optimiser::Search {
 public:
  Search(const SearchSpace& space, const SearchSettings& chosen, Runtime& where)
      : settings(chosen),
        runtime(where),
        device(where.device()),
        free(space),
        dimension(free.space().size()),
        coordinates(free.space(), device),
        candidates(device),
        whole_candidates(device),
        values(device),
        best_x(device, std::vector<double>(dimension, NAN)) {
    begin();
  }

  double sign() const { return settings.maximize ? -1 : 1; }

  View<const double, 2> ask() {
    const View<const double, 2> points = draw();
    if (free.are_all()) return points;
    const std::vector<double> whole = free.whole(candidates.to_host());
    const View<double> out = whole_candidates.resize(std::ssize(whole));
    device.write(out.data, whole.data(), out.bytes());
    return {out.data, {points.extents[0], free.all()}};
  }

  View<const double, 2> draw() {
    const View<double, 2> out{candidates.view().data, {population->share().size(), dimension}};
    if (std::exchange(asked, true)) return out;
    runtime.phases().enter(Phase::compute);
    PlaceCandidates place = strategy->draw(progress.generations);
    if (out.size() == 0) return out;
    place.offsets += (population->share().first - population->drawn().first) * dimension;
    place.maps = coordinates.on_device();
    place.dimension = dimension;
    place.out = out.data;
    device.evolution().for_each_cell(out.extents[0], place);
    // The first sample has no noise. The way through the coordinates would still round the start.
    if (progress.generations == 0 && population->share().first == 0)
      device.write(out.data, free.space().start.data(), dimension * sizeof(double));
    return out;
  }

  void tell(const double* told) {
    if (!std::exchange(asked, false)) throw Error("tell must follow ask");
    const Ranking ranking = population->rank(told, sign());
    record(ranking);
    // Equal values say nothing, so nothing moves.
    const bool stepped = ranking.best == ranking.worst || strategy->update();
    ending = stepped ? criteria->after(ranking) : Ending::diverged;
    if (ending == Ending::none && progress.generations % 4 == 0)
      ending = criteria->judge(strategy->marginals(), coordinates, settings.tolerance);
    if (ending == Ending::converged && !has_reached_target()) try_idle_parameters();
    if (ending != Ending::none && progress.restarts < settings.restarts && !has_reached_target() &&
        ending != Ending::diverged && progress.failures < progress.evaluations) {
      ++progress.restarts;
      begin();
    }
  }

  bool has_reached_target() const {
    return settings.target && sign() * progress.best_value <= sign() * *settings.target;
  }

  void exchange(const StateExchange& state) {
    const Index restarts = progress.restarts;
    state.keep("restarts", progress.restarts);
    if (progress.restarts != restarts) begin();
    state.keep("generations", progress.generations);
    state.keep("evaluations", progress.evaluations);
    state.keep("failures", progress.failures);
    state.keep("best_value", progress.best_value);
    state.keep("best_x", device, best_x);
    auto code = static_cast<int>(ending);
    state.keep("ending", code);
    ending = static_cast<Ending>(code);
    if (!state.lacks("widened_at")) state.keep("widened_at", widened_at);
    strategy->exchange(state);
    criteria->exchange(state);
  }

  SearchSettings settings;
  Runtime& runtime;
  Device& device;
  FreeParameters free;
  Index dimension;  // the number of free parameters
  Coordinates coordinates;
  SearchProgress progress;
  Ending ending = Ending::none;
  double widened_at = NAN;  // the best value when idle parameters were last tried more widely
  bool asked = false;
  std::optional<Population> population;
  std::unique_ptr<Strategy> strategy;
  std::optional<StopCriteria> criteria;
  Buffer<double> candidates;
  Buffer<double> whole_candidates;  // if some parameters are fixed
  Buffer<double> values;
  Buffer<double> best_x;
  std::vector<double> on_host;

 private:
  /// The population doubles with each restart (Auger and Hansen, 2005), up to 1,024 times the first or 2^24.
  void begin() {
    progress.population =
        std::min(*settings.population << std::clamp<Index>(progress.restarts, 0, 10), Index{1} << 24);
    strategy.reset();
    population.emplace(runtime, dimension, progress.population);
    strategy = open_strategy(settings, coordinates.start_of(progress.restarts, runtime.seed()), *population,
                             runtime);
    criteria.emplace(dimension, progress.population, progress.restarts < settings.restarts);
    candidates.resize_exactly(population->share().size() * dimension);
    ending = Ending::none;
  }

  void try_idle_parameters() {
    if (std::abs(progress.best_value - widened_at) <= 1e-13 * std::abs(widened_at)) return;
    const std::optional<Marginals> wider = coordinates.with_idle_widened(strategy->marginals());
    if (!wider) return;
    widened_at = progress.best_value;
    strategy = open_strategy(settings, *wider, *population, runtime);
    criteria->allow_more();
    ending = Ending::none;
  }

  void record(const Ranking& ranking) {
    const auto value_of = [&](double key) { return key < HUGE_VAL ? sign() * key : NAN; };
    ++progress.generations;
    progress.evaluations += progress.population;
    progress.failures += ranking.failures;
    progress.generation_best = value_of(ranking.best);
    progress.generation_median = value_of(ranking.median);
    if (ranking.best == HUGE_VAL || ranking.best >= sign() * progress.best_value) return;
    progress.best_value = progress.generation_best;
    population->spread_row(candidates.view().data, ranking.best_sample, best_x.view().data);
  }
};

Optimiser::Optimiser(const SearchSpace& space, SearchSettings settings, Runtime& runtime) {
  space.check();
  settings.complete(space.size());
  search_ = std::make_unique<Search>(space, settings, runtime);
}

Optimiser::~Optimiser() = default;

Range Optimiser::share() const { return search_->population->share(); }
View<const double, 2> Optimiser::ask_on_device() { return search_->ask(); }
void Optimiser::tell_on_device(const double* values) { search_->tell(values); }

std::span<const double> Optimiser::ask() {
  const View<const double, 2> points = search_->ask();
  if (search_->device.is_host()) return {points.data, static_cast<std::size_t>(points.size())};
  search_->on_host.resize(points.size());
  search_->device.read(search_->on_host.data(), points.data, points.bytes());
  return search_->on_host;
}

void Optimiser::tell(std::span<const double> values) {
  if (std::ssize(values) != share().size())
    throw input_error("tell was given {} values for {} candidates", values.size(), share().size());
  search_->device.write(search_->values.resize(std::ssize(values)).data, values.data(), values.size_bytes());
  search_->tell(search_->values.view().data);
}

std::string Optimiser::stop_reason() const {
  if (search_->has_reached_target()) return "target";
  if (search_->ending != Ending::none)
    return std::array{"", "converged", "flat", "diverged", "stagnant", "failing"}.at(
        static_cast<int>(search_->ending));
  return progress().evaluations + progress().population > *settings().max_evaluations ? "budget" : "";
}

const SearchProgress& Optimiser::progress() const { return search_->progress; }
const SearchSettings& Optimiser::settings() const { return search_->settings; }
std::vector<double> Optimiser::best_x() const { return search_->free.whole(search_->best_x.to_host()); }
std::vector<double> Optimiser::mean() const {
  return search_->free.whole(search_->coordinates.parameters_at(search_->strategy->marginals().mean));
}
std::vector<double> Optimiser::standard_deviations() const {
  return search_->free.whole(search_->strategy->marginals().sigmas, 0);
}
Index Optimiser::reduced_bytes() const { return search_->population->reduced_bytes(); }

StateArrays Optimiser::save() const {
  StateArrays arrays;
  search_->exchange(StateExchange::saving(arrays));
  return arrays;
}

void Optimiser::restore(const StateArrays& arrays) {
  search_->exchange(StateExchange::restoring(arrays));
  search_->asked = false;
  if (search_->ending == Ending::failing) search_->ending = Ending::none;  // the objective may be fixed
}

void Optimiser::forget_values() {
  Search& search = *search_;
  search.progress.best_value = NAN;
  search.device.write(search.best_x.view().data, std::vector<double>(search.dimension, NAN).data(),
                      search.best_x.view().bytes());
  search.criteria.emplace(search.dimension, search.progress.population,
                          search.progress.restarts < search.settings.restarts);
}

}  // namespace infogeo::evolution
