#include "infogeo/optimiser.hpp"

#include <fmt/ranges.h>

#include "drivers/commands/evolution/options.hpp"
#include "drivers/library/call.hpp"
#include "drivers/library/callers_place.hpp"
#include "engine/evolution/optimiser.hpp"
#include "engine/io/errors.hpp"
#include "engine/runtime/shared_input.hpp"

namespace infogeo {

namespace {

evolution::SearchSpace space_of(const SearchOptions& options) {
  evolution::SearchSpace space = evolution::SearchSpace::around(options.start, 1);
  const auto take = [](const std::vector<double>& given, std::vector<double>& list) {
    if (given.size() == 1) std::ranges::fill(list, given[0]);
    if (given.size() > 1) list = given;
  };
  take(options.sigma, space.sigma);
  take(options.lower, space.lower);
  take(options.upper, space.upper);
  space.check();
  return space;
}

evolution::SearchSettings settings_of(const SearchOptions& options) {
  library::require_within("population", options.population.value_or(2), 2, 1 << 24);
  library::require_within("restarts", options.restarts, 0, 1000);
  library::require_within("target", options.target.value_or(0), -1e308, 1e308);
  library::require_within("max_evaluations", options.max_evaluations.value_or(1), 1, Index{1} << 53);
  library::require_within("method", static_cast<int>(options.method), 0,
                          static_cast<int>(SearchMethod::search_gradient));
  // The public enum lists the methods in the engine's order.
  const evolution::SearchSettings settings{.method = static_cast<evolution::Method>(options.method),
                                           .population = options.population,
                                           .restarts = options.restarts,
                                           .maximize = options.maximize,
                                           .target = options.target,
                                           .max_evaluations = options.max_evaluations};
  require_in_range(settings);
  return settings;
}

}  // namespace

struct Optimiser::Search {
  /// Gives `work` the engine and the GPU.
  template <class Work>
  auto in_turn(const Work& work) {
    if (place) return place->run([&] { return work(*engine); });
    library::EngineTurn turn;
    turn.use_gpu_of(*runtime);
    return work(*engine);
  }

  const Ranks& ranks() { return place ? place->runtime().ranks() : runtime->ranks(); }
  /// A rank that throws for its values must not leave the others waiting.
  void agree_to_tell(Index values) {
    library::SessionState::agree_on(values == engine->share().size() ? "tell" : "tell amiss", ranks());
  }

  std::shared_ptr<Runtime> runtime;  // a session's, or else:
  std::optional<library::CallersPlace> place;
  std::optional<evolution::Optimiser> engine;
  Index dimension = 0;
};

Optimiser::Optimiser(Session& session, const Options& options) : search_(std::make_unique<Search>()) {
  evolution::SpaceSettings space;
  evolution::SearchSettings settings;
  const auto declare = [&](SettingList& list) {
    list.include(space);
    list.include(settings);
  };
  library::EngineTurn turn;
  library::Call call(*session.state_, "Optimiser", declare, options, turn);
  search_->runtime = call.runtime();
  call.run([&] {
    for (const Source& source : space.sources()) require_same_on_all_ranks(call.ranks(), source);
    const evolution::SearchSpace read = read_search_space(space, {});
    search_->dimension = read.size();
    search_->engine.emplace(read, settings, *search_->runtime);
  });
}

Optimiser::Optimiser(Device& device, const SearchOptions& options, const Communicator& communicator)
    : search_(std::make_unique<Search>()) {
  const std::string work =
      fmt::format("Optimiser {}", std::tuple(options.start, options.sigma, options.lower, options.upper,
                                             static_cast<int>(options.method), options.population.value_or(0),
                                             options.restarts, options.maximize, options.target.value_or(NAN),
                                             options.max_evaluations.value_or(0), options.seed));
  library::CallersPlace& place = search_->place.emplace(device, communicator, work, options.seed);
  search_->dimension = std::ssize(options.start);
  place.run([&] { search_->engine.emplace(space_of(options), settings_of(options), place.runtime()); });
}

Optimiser::Optimiser(Optimiser&&) noexcept = default;
Optimiser& Optimiser::operator=(Optimiser&&) noexcept = default;
Optimiser::~Optimiser() = default;

std::span<const double> Optimiser::ask() {
  return search_->in_turn([](auto& engine) { return engine.ask(); });
}

void Optimiser::tell(std::span<const double> values) {
  search_->in_turn([&](auto& engine) {
    search_->agree_to_tell(std::ssize(values));
    engine.tell(values);
  });
}

View<const double, 2> Optimiser::ask_on_device() {
  return search_->in_turn([](auto& engine) { return engine.ask_on_device(); });
}

void Optimiser::tell_on_device(View<const double> values) {
  search_->in_turn([&](auto& engine) {
    search_->agree_to_tell(values.size());
    if (values.size() != engine.share().size())
      throw input_error("tell was given {} values for {} candidates", values.size(), engine.share().size());
    engine.tell_on_device(values.data);
  });
}

void Optimiser::restore(const State& state) {
  search_->in_turn([&](auto& engine) {
    library::SessionState::agree_on("restore", search_->ranks());
    engine.restore(state);
  });
}

std::int64_t Optimiser::dimension() const { return search_->dimension; }
std::string Optimiser::stop_reason() const { return search_->engine->stop_reason(); }
std::int64_t Optimiser::evaluations() const { return search_->engine->progress().evaluations; }
std::int64_t Optimiser::generations() const { return search_->engine->progress().generations; }
double Optimiser::best_value() const { return search_->engine->progress().best_value; }
std::vector<double> Optimiser::best_x() const {
  return search_->in_turn([](auto& engine) { return engine.best_x(); });
}
std::vector<double> Optimiser::mean() const {
  return search_->in_turn([](auto& engine) { return engine.mean(); });
}
std::vector<double> Optimiser::standard_deviations() const {
  return search_->in_turn([](auto& engine) { return engine.standard_deviations(); });
}
Optimiser::State Optimiser::save() const {
  return search_->in_turn([](auto& engine) { return engine.save(); });
}

}  // namespace infogeo
