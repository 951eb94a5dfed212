#include "infogeo/optimiser.hpp"

#include "drivers/library/call.hpp"
#include "engine/evolution/optimiser.hpp"
#include "engine/runtime/shared_input.hpp"

namespace infogeo {

struct Optimiser::Search {
  /// Gives `work` the engine and the GPU.
  template <class Work>
  auto in_turn(const Work& work) {
    library::EngineTurn turn;
    turn.use_gpu_of(*runtime);
    return work(*engine);
  }

  std::shared_ptr<Runtime> runtime;
  std::optional<evolution::Optimiser> engine;
  Index dimension = 0;
};

Optimiser::Optimiser(Session& session, const Options& options) : search_(std::make_unique<Search>()) {
  evolution::SpaceSettings space;
  evolution::SearchSettings settings;
  const auto declare = [&](SettingList& list) {
    space.declare(list);
    settings.declare(list);
  };
  library::EngineTurn turn;
  library::Call call(*session.state_, "Optimiser", declare, options, turn);
  search_->runtime = call.runtime();
  call.run([&] {
    for (const std::string& path : space.paths()) require_same_on_all_ranks(call.ranks(), path);
    const evolution::SearchSpace read = read_search_space(space, {});
    search_->dimension = read.size();
    search_->engine.emplace(read, settings, *search_->runtime);
  });
}

Optimiser::Optimiser(Optimiser&&) noexcept = default;
Optimiser& Optimiser::operator=(Optimiser&&) noexcept = default;
Optimiser::~Optimiser() = default;

std::span<const double> Optimiser::ask() {
  return search_->in_turn([](auto& engine) { return engine.ask(); });
}

void Optimiser::tell(std::span<const double> values) {
  search_->in_turn([&](auto& engine) {
    const bool fits = std::ssize(values) == engine.share().size();
    library::SessionState::agree_on(fits ? "tell" : "tell amiss", search_->runtime->ranks());
    engine.tell(values);
  });
}

void Optimiser::restore(const State& state) {
  search_->in_turn([&](auto& engine) {
    library::SessionState::agree_on("restore", search_->runtime->ranks());
    engine.restore(state);
  });
}

std::int64_t Optimiser::dimension() const { return search_->dimension; }
std::string Optimiser::stop_reason() const { return search_->engine->stop_reason(); }
std::int64_t Optimiser::evaluations() const { return search_->engine->standing().evaluations; }
std::int64_t Optimiser::generations() const { return search_->engine->standing().generations; }
double Optimiser::best_value() const { return search_->engine->standing().best_value; }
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
