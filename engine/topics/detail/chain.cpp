#include "engine/topics/detail/chain.hpp"

#include <cstring>
#include <numbers>

#include "engine/io/errors.hpp"
#include "engine/maths/special.hpp"
#include "engine/topics/detail/lasting_prior.hpp"
#include "engine/topics/detail/model_state.hpp"
#include "engine/topics/detail/seeded_themes.hpp"
#include "engine/topics/detail/split_merge.hpp"
#include "engine/topics/detail/word_prior.hpp"

namespace infogeo::topics {
namespace {

constexpr const char* assignments_dataset = "/state/token_topics";

constexpr Index short_burn_in = 8;
constexpr Index long_burn_in = 48;
/// The priors are fitted after every so many sweeps, once the burn-in is over.
constexpr Index sweeps_per_lesson = 4;
/// Topics need about so many sweeps to settle after a move.
constexpr Index sweeps_per_review = 8;

/// Up to here, going through the words in blocks would cost more than the all-reduce that it saves.
constexpr Index most_replicated_counts = Index{1} << 25;

/// An HDP starts with so many topics, and tries its larger ones as two until this sweep.
constexpr Index first_topics = 32;
constexpr Index end_of_trials = 104;
constexpr Index end_of_search = 144;

/// `sweep` counts from the end of the burn-in. With `thin_out`, reviews come ever more rarely.
bool reviews_before(Index sweep, bool thin_out) {
  Index due = sweeps_per_lesson;
  while (due < sweep)
    due += std::max(sweeps_per_review, thin_out ? due / 2 / sweeps_per_lesson * sweeps_per_lesson : 0);
  return due == sweep;
}

double sum_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

}  // namespace

Chain::Chain(const ChainSettings& settings, const Corpus& corpus, Runtime& runtime)
    : settings_(settings),
      runtime_(runtime),
      device_(runtime.device()),
      shard_(corpus, runtime),
      table_(device_,
             OwnedWords::choose(corpus.terms(), settings.topics, runtime.ranks(), most_replicated_counts),
             settings.topics, settings.eta),
      counts_(open_chain_counts(table_.owned(), settings.topics, runtime)),
      kernels_(device_.topics().open_counts()),
      sums_(device_, 2 * settings.topics + 1),
      found_(device_),
      device_alpha_(device_, float_row_length(settings.topics)),
      device_eta_(device_, settings.learns_eta ? corpus.terms() : 0),
      rates_(device_),
      word_uses_(device_, table_.owned().size()),
      active_(settings.topics) {}

Index Chain::burn_in() const {
  const bool is_small = shard_.size.tokens < 1'500'000 && settings_.topics <= 200;
  return settings_.is_long_run && is_small && !settings_.omega && !settings_.inherits ? long_burn_in
                                                                                      : short_burn_in;
}

bool Chain::searches_for_count() const {
  return settings_.omega && settings_.is_long_run && sweeps_ < end_of_search;
}

/// An HDP holds a few documents out while it looks for its number of topics.
void Chain::open_sampler() {
  shard_.tokens.held_out_share = searches_for_count() && shard_.size.documents >= 100 ? 0.11F : 0;
  sampler_.reset();
  runtime_.ranks().on_each(
      [&] { sampler_ = device_.topics().open_sampler(shard_.tokens, table_.terms(), settings_.topics); });
}

void Chain::start(const ModelFile* earlier) {
  const Index topics = settings_.topics;
  sweeps_ = 0;
  active_ = settings_.omega ? std::min(topics, first_topics) : topics;
  alpha_.assign(active_, settings_.omega ? settings_.alpha / static_cast<double>(active_) : settings_.alpha);
  // Under a prior as heavy as a document, topics form slowly and from the broad themes down, and come out
  // more coherent. It takes hundreds of sweeps to pay.
  const double length = static_cast<double>(shard_.size.tokens) / static_cast<double>(shard_.size.documents);
  if (settings_.learns_alpha && burn_in() == long_burn_in)
    alpha_.assign(active_, std::max(alpha_[0], length / static_cast<double>(active_)));
  // But under such a prior, a seeded topic would lose a minor theme to a broad one.
  for (const Seed& seed : settings_.seeds.all()) alpha_[seed.topic] = settings_.alpha;
  alpha_.resize(topics);
  eta_.assign(settings_.learns_eta ? table_.terms() : 0, static_cast<float>(settings_.eta));
  if (earlier != nullptr) {
    std::ranges::copy(earlier->alpha(), alpha_.begin());
    eta_ = with_new_words(earlier->eta(), table_.terms());
  }
  set_lasting_prior(table_, earlier, settings_.seeds, static_cast<double>(shard_.size.tokens));
  uses_.assign(topics, 0);
  ages_.assign(topics, 0);
  totals_.assign(topics, 0);

  open_sampler();
  sampler_->draw_start(shard_.tokens, Random(runtime_.seed(), RandomUse::first_assignments, 0).long_bits(),
                       active_);
  if (earlier == nullptr && !settings_.seeds.empty()) {
    sampler_->get_topics(shard_.tokens);
    start_at_seeds(shard_.tokens, settings_.seeds, table_.terms(), topics,
                   Random(runtime_.seed(), RandomUse::first_assignments, 0, 1), runtime_.ranks());
    sampler_->set_topics(shard_.tokens);
  }
  count_tokens();
  send_priors();
  table_.load_own([](Range /*words*/, std::vector<float>& rows) { std::ranges::fill(rows, 0.0F); },
                  runtime_.ranks());
}

void Chain::count_tokens() {
  counts_->count(*sampler_);
  tokens_of_topic_.resize(settings_.topics);
  device_.read(tokens_of_topic_.data(), counts_->owned().totals(),
               tokens_of_topic_.size() * sizeof(std::int64_t));
}

double Chain::share_drawn() const {
  return static_cast<double>(std::reduce(tokens_of_topic_.begin(), tokens_of_topic_.end())) /
         static_cast<double>(shard_.size.tokens);
}

void Chain::send_priors() {
  std::vector<float> alpha(alpha_.begin(), alpha_.end());
  alpha.resize(device_alpha_.view().size());
  device_.write(device_alpha_.view().data, alpha.data(), device_alpha_.view().bytes());
  if (settings_.learns_eta) {
    table_.set_word_eta(eta_);
    device_.write(device_eta_.view().data, eta_.data(), device_eta_.view().bytes());
  }
  table_.set_active(active_);
}

double Chain::sweep() {
  Phases& phases = runtime_.phases();
  const Index topics = settings_.topics;
  const bool is_free =
      settings_.omega && settings_.is_long_run ? searches_for_count() : settings_.moves_topics;
  if (is_free && reviews_before(sweeps_ - burn_in(), !searches_for_count())) review();
  const bool learns = sweeps_ >= burn_in() && (sweeps_ + 1) % sweeps_per_lesson == 0;
  kernels_->clear(sums_.view());
  Sweep sweep{.prior = table_.view(),
              .alpha = device_alpha_.view().data,
              .key = Random(runtime_.seed(), RandomUse::sweeps, sweeps_).long_bits(),
              .log_normalisers = sums_.view().data + topics,
              .uses = learns ? sums_.view().data : nullptr};
  sweep.prior.word_eta = device_eta_.view().data;
  // The random start would blur inherited topics, so at first the tokens see those alone.
  counts_->resample(*sampler_, sweep, settings_.inherits && sweeps_ < 4);
  device_.copy(sums_.view().data + topics + 1, counts_->owned().totals(), topics * sizeof(std::int64_t));
  const std::span<std::int64_t> found = found_.resize(sums_.view().size());
  device_.read(found.data(), sums_.view().data, found.size_bytes());
  std::vector<std::int64_t> sums(found.begin(), found.end() - topics);
  tokens_of_topic_.assign(found.end() - topics, found.end());
  runtime_.ranks().sum(sums);

  phases.enter(Phase::update);
  double log_probability =
      static_cast<double>(sums[topics]) * rough_log2_unit * std::numbers::ln2 / share_drawn();
  for (const double concentration = sum_of(alpha_);
       const auto& [length, documents] : shard_.documents_of_length) {
    if (length > 0)
      log_probability -=
          static_cast<double>(length * documents) * std::log(static_cast<double>(length - 1) + concentration);
  }
  // The documents that were held out came in with random topics.
  if (settings_.omega && settings_.is_long_run && sweeps_ == end_of_search + 4) std::ranges::fill(ages_, 0);
  average();
  if (learns) {
    for (Index k = 0; k < topics; ++k) uses_[k] = static_cast<double>(sums[k]) / use_scale;
    learn_alpha();
    if (settings_.learns_eta) learn_eta();
    send_priors();
  }
  ++sweeps_;
  if (shard_.tokens.held_out_share > 0 && !searches_for_count()) {
    sampler_->get_topics(shard_.tokens);
    open_sampler();
    sampler_->set_topics(shard_.tokens);
    count_tokens();
  }
  return log_probability / static_cast<double>(shard_.size.tokens);
}

// Sweep t gets a weight of about t^3, which forgets the early ones whenever the run ends (Shamir and Zhang,
// 2013).
void Chain::average() {
  std::vector<float> rates(float_row_length(settings_.topics));
  for (Index k = 0; k < settings_.topics; ++k) {
    rates[k] = static_cast<float>(4 / (4 + ages_[k]++));
    totals_[k] += rates[k] * (static_cast<double>(tokens_of_topic_[k]) - totals_[k]);
  }
  sampler_->average(counts_->owned(), rates_.send(rates).data, table_.view().mass);
  table_.restore(totals_, 1);
}

// Minka's (2000) fixed point. Each topic's share is that of its uses, and their sum is the one that would
// give as many uses in all.
void Chain::learn_alpha() {
  if (!settings_.learns_alpha && !settings_.omega) return;
  constexpr double prior_uses = 0.1;  // so that an empty topic can be drawn again
  const double all_uses = sum_of(uses_);
  double concentration = sum_of(alpha_);
  for (int round = 0; round < 3 && settings_.learns_alpha; ++round) {
    double uses_per_unit = 0;
    for (const auto& [length, documents] : shard_.documents_of_length)
      uses_per_unit +=
          static_cast<double>(documents) *
          (polygamma(0, concentration + static_cast<double>(length)) - polygamma(0, concentration));
    concentration = std::clamp(all_uses / (uses_per_unit * share_drawn()), 1e-3, 1e5);
  }
  for (Index k = 0; k < active_; ++k)
    alpha_[k] =
        concentration * (uses_[k] + prior_uses) / (all_uses + prior_uses * static_cast<double>(active_));
}

void Chain::learn_eta() {
  sampler_->word_uses(counts_->owned(), table_.view(), word_uses_.view().data);
  const OwnedWords& owned = table_.owned();
  std::vector<float> uses(owned.terms);
  for (Index row = 0; const float of_word : word_uses_.to_host()) uses[owned.word_of(row++)] = of_word;
  if (owned.owners > 1) runtime_.ranks().sum(uses);  // exact, since the others have 0
  // Half of a word's prior goes by its own uses, and half by the average word's.
  const double mean = std::accumulate(uses.begin(), uses.end(), 0.0) / static_cast<double>(uses.size());
  // Words come in bursts, so counts that fit the corpus are too sure of themselves in a new document.
  double burst =
      std::pow(static_cast<double>(shard_.size.tokens) / static_cast<double>(shard_.size.nonzeros), 0.25);
  // The full pull would outweigh the evidence of a few topics, which then come out too far apart. Under a
  // weak one, a large raise would feed on itself.
  const double pull = std::min(1.0, std::pow(static_cast<double>(settings_.topics) / 20, 2));
  if (pull < 1) burst = std::min(burst, 1 + std::max(pull, 0.125));
  const std::vector<double> totals(tokens_of_topic_.begin(), tokens_of_topic_.end());
  for (int round = 0; round < 3; ++round) {
    const WordPriorStep step(eta_, totals, settings_.eta, pull);
    for (std::size_t v = 0; v < eta_.size(); ++v)
      eta_[v] = std::max(step.eta_for(burst * (uses[v] + mean) / 2), least_sampled_eta);
  }
}

void Chain::review() {
  runtime_.phases().enter(Phase::update);
  const Ranks& ranks = runtime_.ranks();
  const Index most_tokens =
      settings_.omega ? Index{1} << 22 : std::clamp<Index>(4096 * active_, 1 << 20, 1 << 25);
  const Tokens sample = shard_.sample(most_tokens, false, *sampler_, ranks);
  const Tokens held_out = shard_.sample(1 << 18, true, *sampler_, ranks);
  const std::string simd_level = runtime_.simd_level();
  TopicMoves moves;
  ranks.on_root([&] {
    MoveCandidates candidates =
        propose_moves(sample, table_.terms(), std::span(alpha_).first(active_), table_.view().eta,
                      Random(runtime_.seed(), RandomUse::topic_splits, 0, sweeps_), runtime_.threads());
    if (!settings_.omega) {
      spare_seeds(candidates, settings_.seeds, active_);
      moves = TopicMoves::keeping_count(std::move(candidates), active_);
      return;
    }
    rescore_on(held_out, candidates.merges, sample, table_.terms(), std::span(alpha_).first(active_),
               eta_.empty() ? std::vector(table_.terms(), static_cast<float>(settings_.eta)) : eta_,
               simd_level, runtime_.threads());
    const double tokens_for_trial =
        4 * std::sqrt(static_cast<double>(sample.words.size()) / *settings_.omega);
    moves = TopicMoves::freeing_count(
        std::move(candidates), active_, settings_.topics,
        searches_for_count() && sweeps_ < end_of_trials ? tokens_for_trial : HUGE_VAL);
  });
  moves.share(ranks);
  if (moves.born.empty() && moves.topics == active_) return;
  moves.apply(shard_.tokens, *sampler_, device_);

  // A topic that has changed starts its average anew.
  std::vector<double> alpha(alpha_.size());
  for (Index k = 0; k < active_; ++k) {
    alpha[moves.new_number[k]] += alpha_[k];
    if (moves.new_number[k] != k) ages_[k] = ages_[moves.new_number[k]] = 0;
  }
  for (std::size_t s = 0; s < moves.born.size(); ++s) {
    const Index parent = moves.new_number[moves.splits[s].topic];
    alpha[moves.born[s]] = alpha[parent] * moves.splits[s].share;
    alpha[parent] -= alpha[moves.born[s]];
    ages_[parent] = ages_[moves.born[s]] = 0;
  }
  if (settings_.learns_alpha || settings_.omega) alpha_ = std::move(alpha);
  active_ = moves.topics;
  count_tokens();
  send_priors();
}

Index Chain::topics_in_use() const {
  return settings_.omega ? std::ranges::count_if(tokens_of_topic_, [](Index tokens) { return tokens > 0; })
                         : active_;
}

void Chain::collect() {
  sampler_->get_topics(shard_.tokens);
  collected_ = runtime_.ranks().gather(shard_.tokens.topics);
}

std::function<void(Hdf5File&)> Chain::snapshot() {
  std::vector<std::int32_t> pairs(ceil_div(std::ssize(collected_), 2));
  std::memcpy(pairs.data(), collected_.data(), collected_.size() * sizeof(std::uint16_t));
  collected_ = std::vector<std::uint16_t>();
  std::vector<double> alpha = alpha_;
  std::fill(alpha.begin() + active_, alpha.end(), retired_alpha);
  std::vector<std::int32_t> in_use;
  for (const Index tokens : tokens_of_topic_) in_use.push_back(tokens > 0 ? 1 : 0);
  return [pairs = std::move(pairs), alpha, in_use, eta = eta_, uses = uses_, ages = ages_, active = active_,
          seeds = settings_.seeds, is_long_run = settings_.is_long_run,
          is_hierarchical = settings_.omega.has_value()](Hdf5File& file) {
    file.write("/alpha", alpha);
    seeds.write(file);
    if (!eta.empty()) file.write("/eta", eta);
    file.write(assignments_dataset, pairs);
    file.write("/state/ages", ages);
    file.write("/state/uses", uses);
    file.set_attributes({{"active_topics", active}, {"long_run", is_long_run}}, "/state");
    if (!is_hierarchical) return;
    file.write("/in_use", in_use);
    file.set_attributes({{"topics_in_use", Index{std::ranges::count(in_use, 1)}}});
  };
}

void Chain::resume(const Hdf5File& checkpoint) {
  const Index topics = settings_.topics;
  Tokens& tokens = shard_.tokens;
  runtime_.ranks().on_each([&] {
    sweeps_ = checkpoint.attribute<Index>("steps_done");
    settings_.is_long_run = checkpoint.attribute<bool>("long_run", "/state");
    active_ = read_active_topics(checkpoint, topics);
    alpha_ = read_state<double>(checkpoint, "/alpha", topics);
    std::fill(alpha_.begin() + active_, alpha_.end(), 0);
    if (settings_.learns_eta || settings_.inherits)
      eta_ = read_state<float>(checkpoint, "/eta", table_.terms());
    uses_ = read_state<double>(checkpoint, "/state/uses", topics);
    ages_ = read_state<double>(checkpoint, "/state/ages", topics);
    totals_ = read_state<double>(checkpoint, "/state/totals", topics);
    read_topic_state(checkpoint, table_);
    settings_.seeds = resume_lasting_prior(checkpoint, settings_.inherits, table_);

    const Dataset stored = checkpoint.dataset(assignments_dataset);
    stored.require_shape({ceil_div(shard_.size.tokens, 2)});
    const Index first = tokens.first_token / 2;
    std::vector<std::int32_t> pairs(ceil_div(tokens.first_token + std::ssize(tokens.topics), 2) - first);
    if (tokens.topics.empty()) return;
    stored.read({first}, {std::ssize(pairs)}, pairs.data());
    std::memcpy(tokens.topics.data(),
                reinterpret_cast<const char*>(pairs.data()) + 2 * (tokens.first_token % 2),
                2 * tokens.topics.size());
    if (std::ranges::max(tokens.topics) >= active_)
      throw input_error("{} names a topic that does not exist\nThe file is damaged.", stored.name());
  });
  open_sampler();
  sampler_->set_topics(tokens);
  count_tokens();
  send_priors();
}

}  // namespace infogeo::topics
