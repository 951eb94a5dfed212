#include "engine/evolution/optimiser.hpp"

#include <fmt/format.h>

#include "engine/evolution/detail/coordinates.hpp"
#include "engine/evolution/detail/free_parameters.hpp"
#include "engine/evolution/detail/watch.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::evolution {

/// One search after another, until a restart is no longer allowed.
class Optimiser::Search {
 public:
  Search(const SearchSpace& space, SearchSettings chosen, Runtime& where)
      : settings(std::move(chosen)),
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
    PlaceCandidates place = strategy->draw(standing.generations);
    if (out.size() == 0) return out;
    place.offsets += (population->share().first - population->drawn().first) * dimension;
    place.maps = coordinates.on_device();
    place.dimension = dimension;
    place.out = out.data;
    device.evolution().for_each_cell(out.extents[0], place);
    // The first sample has no noise. The way through the coordinates would still round the start.
    if (standing.generations == 0 && population->share().first == 0)
      device.write(out.data, free.space().start.data(), dimension * sizeof(double));
    return out;
  }

  void tell(const double* told) {
    if (!std::exchange(asked, false)) throw Error("tell must follow ask");
    const Ranking ranking = population->rank(told, sign());
    record(ranking);
    // Equal values say nothing, so nothing moves.
    const bool stepped = ranking.best == ranking.worst || strategy->update();
    ending = stepped ? watch->after(ranking) : Ending::diverged;
    if (ending == Ending::none && standing.generations % 4 == 0)
      ending = watch->judge(strategy->marginals(), coordinates, settings.tolerance);
    if (ending == Ending::converged && !has_reached_target()) try_idle_parameters();
    if (ending != Ending::none && standing.restarts < settings.restarts && !has_reached_target() &&
        ending != Ending::diverged && standing.failures < standing.evaluations) {
      ++standing.restarts;
      begin();
    }
  }

  bool has_reached_target() const {
    return settings.target && sign() * standing.best_value <= sign() * *settings.target;
  }

  void exchange(const StateExchange& state) {
    const Index restarts = standing.restarts;
    state.keep("restarts", standing.restarts);
    if (standing.restarts != restarts) begin();
    state.keep("generations", standing.generations);
    state.keep("evaluations", standing.evaluations);
    state.keep("failures", standing.failures);
    state.keep("best_value", standing.best_value);
    state.keep("best_x", device, best_x);
    auto code = static_cast<int>(ending);
    state.keep("ending", code);
    ending = static_cast<Ending>(code);
    if (!state.lacks("widened_at")) state.keep("widened_at", widened_at);
    strategy->exchange(state);
    watch->exchange(state);
  }

  SearchSettings settings;
  Runtime& runtime;
  Device& device;
  FreeParameters free;
  Index dimension;  // of those
  Coordinates coordinates;
  Standing standing;
  Ending ending = Ending::none;
  double widened_at = NAN;  // the best value when idle parameters were last tried more widely
  bool asked = false;
  std::optional<Population> population;
  std::unique_ptr<Strategy> strategy;
  std::optional<Watch> watch;
  Buffer<double> candidates;
  Buffer<double> whole_candidates;  // if some parameters are fixed
  Buffer<double> values;
  Buffer<double> best_x;
  std::vector<double> on_host;

 private:
  /// The population doubles with each restart (Auger and Hansen, 2005), up to 1,024 times the first or 2^24.
  void begin() {
    standing.population =
        std::min(*settings.population << std::clamp<Index>(standing.restarts, 0, 10), Index{1} << 24);
    strategy.reset();
    population.emplace(runtime, dimension, standing.population);
    strategy = open_strategy(settings, coordinates.start_of(standing.restarts, runtime.seed()), *population,
                             runtime);
    watch.emplace(dimension, standing.population, standing.restarts < settings.restarts);
    candidates.resize_exactly(population->share().size() * dimension);
    ending = Ending::none;
  }

  void try_idle_parameters() {
    if (std::abs(standing.best_value - widened_at) <= 1e-13 * std::abs(widened_at)) return;
    const std::optional<Marginals> wider = coordinates.with_idle_widened(strategy->marginals());
    if (!wider) return;
    widened_at = standing.best_value;
    strategy = open_strategy(settings, *wider, *population, runtime);
    watch->allow_more();
    ending = Ending::none;
  }

  void record(const Ranking& ranking) {
    const auto value_of = [&](double key) { return key < HUGE_VAL ? sign() * key : NAN; };
    ++standing.generations;
    standing.evaluations += standing.population;
    standing.failures += ranking.failures;
    standing.generation_best = value_of(ranking.best);
    standing.generation_median = value_of(ranking.median);
    if (ranking.best == HUGE_VAL || ranking.best >= sign() * standing.best_value) return;
    standing.best_value = standing.generation_best;
    population->spread_row(candidates.view().data, ranking.best_sample, best_x.view().data);
  }
};

Optimiser::Optimiser(const SearchSpace& space, SearchSettings settings, Runtime& runtime) {
  space.check();
  settings.complete(space.size());
  search_ = std::make_unique<Search>(space, std::move(settings), runtime);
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
    throw InputError(
        fmt::format("tell was given {} values for {} candidates", values.size(), share().size()));
  search_->device.write(search_->values.resize(std::ssize(values)).data, values.data(), values.size_bytes());
  search_->tell(search_->values.view().data);
}

std::string Optimiser::stop_reason() const {
  if (search_->has_reached_target()) return "target";
  if (search_->ending != Ending::none)
    return std::array{"", "converged", "flat", "diverged", "stagnant", "failing"}.at(
        static_cast<int>(search_->ending));
  return standing().evaluations + standing().population > *settings().max_evaluations ? "budget" : "";
}

const Standing& Optimiser::standing() const { return search_->standing; }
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
  if (search_->ending == Ending::failing) search_->ending = Ending::none;  // it may have been mended
}

void Optimiser::forget_values() {
  Search& search = *search_;
  search.standing.best_value = NAN;
  search.device.write(search.best_x.view().data, std::vector<double>(search.dimension, NAN).data(),
                      search.best_x.view().bytes());
  search.watch.emplace(search.dimension, search.standing.population,
                       search.standing.restarts < search.settings.restarts);
}

}  // namespace infogeo::evolution
