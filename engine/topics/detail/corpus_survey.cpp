#include "engine/topics/detail/corpus_survey.hpp"

#include <algorithm>
#include <bit>
#include <charconv>

#include "engine/io/errors.hpp"

namespace infogeo::topics {
namespace {

constexpr std::size_t sketched_documents = 4096;
/// Shorter documents recur by chance.
constexpr Index least_sketched_words = 8;
constexpr const char* sketch_dataset = "/state/document_hashes";

/// A document's opening is its first few entries. An import numbers words by their frequency, so these are
/// words that any pruning keeps, once the very commonest are passed over.
constexpr Index words_of_an_opening = 12;
constexpr std::int32_t first_word_of_openings = 16;
constexpr const char* openings_dataset = "/state/opening_hashes";

void offer_hashes(const std::vector<std::int64_t>& hashes, std::set<std::int64_t>& least) {
  for (const std::int64_t hash : hashes) {
    if (least.size() == sketched_documents && hash >= *least.rbegin()) continue;
    least.insert(hash);
    if (least.size() > sketched_documents) least.erase(std::prev(least.end()));
  }
}

/// How many of a sample of some documents another sketch knows.
struct Overlap {
  Overlap(const std::set<std::int64_t>& least, const std::set<std::int64_t>& seen) {
    // A full sketch says nothing of a hash that is larger than all that it holds.
    const auto end = seen.size() < sketched_documents ? least.end() : least.upper_bound(*seen.rbegin());
    sampled = std::distance(least.begin(), end);
    known = std::count_if(least.begin(), end, [&](std::int64_t hash) { return seen.contains(hash); });
  }
  bool is_most() const { return known >= 8 && 2 * known > sampled; }

  Index sampled = 0;
  Index known = 0;
};

}  // namespace

CorpusSketch CorpusSketch::read(const Hdf5File& model) {
  CorpusSketch sketch;
  const std::string text = model.has("/corpus") ? to_text(model.attributes("/corpus")["fingerprint"]) : "";
  std::from_chars(text.data(), text.data() + text.size(), sketch.fingerprint_, 16);
  if (model.has(sketch_dataset))
    offer_hashes(model.dataset(sketch_dataset).read_all<std::int64_t>(), sketch.least_);
  if (model.has(openings_dataset))
    offer_hashes(model.dataset(openings_dataset).read_all<std::int64_t>(), sketch.least_openings_);
  return sketch;
}

void CorpusSketch::write(Hdf5File& model) const {
  if (!least_.empty()) model.write(sketch_dataset, std::vector(least_.begin(), least_.end()));
  if (!least_openings_.empty())
    model.write(openings_dataset, std::vector(least_openings_.begin(), least_openings_.end()));
}

void CorpusSketch::Digest::add(const Document& document, Index row) {
  const std::uint64_t salt = scramble(row + 1);
  std::uint64_t sum = salt;
  std::uint64_t content = 0;
  for (Index i = 0; i < document.size(); ++i) {
    const std::uint64_t entry = (static_cast<std::uint64_t>(document.words[i]) << 32U) + document.counts[i];
    sum += scramble(salt + entry);
    content = std::rotl(content, 23) * 0x9E3779B97F4A7C15U + entry;
  }
  fingerprint += sum;
  if (document.size() >= least_sketched_words) hashes.push_back(static_cast<std::int64_t>(scramble(content)));

  const Index first =
      std::ranges::find_if(document.words, [](std::int32_t word) { return word >= first_word_of_openings; }) -
      document.words.begin();
  if (first + words_of_an_opening > document.size()) return;
  std::uint64_t opening = 0;
  for (Index i = first; i < first + words_of_an_opening; ++i)
    opening = scramble(opening + (static_cast<std::uint64_t>(document.words[i]) << 32U) + document.counts[i]);
  openings.push_back(static_cast<std::int64_t>(opening));
}

void CorpusSketch::add(const Digest& digest) {
  fingerprint_ += digest.fingerprint;
  offer_hashes(digest.hashes, least_);
  offer_hashes(digest.openings, least_openings_);
}

void CorpusSketch::remember(const CorpusSketch& earlier) {
  offer_hashes({earlier.least_.begin(), earlier.least_.end()}, least_);
  offer_hashes({earlier.least_openings_.begin(), earlier.least_openings_.end()}, least_openings_);
}

void CorpusSketch::finish(const Ranks& ranks, float count_unit) {
  fingerprint_ = ranks.sum(static_cast<std::int64_t>(fingerprint_)) + std::ilogb(count_unit);
  for (std::set<std::int64_t>* least : {&least_, &least_openings_})
    offer_hashes(ranks.join(std::vector(least->begin(), least->end())), *least);
}

std::string CorpusSketch::fingerprint() const { return fmt::format("{:016x}", fingerprint_); }

void CorpusSketch::require_unseen(const CorpusSketch& seen, const std::string& name, const std::string& owner,
                                  std::string_view role, bool is_pruned_otherwise) const {
  Overlap overlap(least_, seen.least_);
  if (is_pruned_otherwise && !overlap.is_most()) overlap = Overlap(least_openings_, seen.least_openings_);
  const auto [sampled, known] = overlap;
  const bool is_same = fingerprint_ == seen.fingerprint_;
  if (!is_same && !overlap.is_most()) return;
  throw input_error(
      "{} of the documents of {} are training documents of {}, so they are not {}\n'corpus split' holds "
      "documents out. To use them all the same, add {}.",
      is_same || known == sampled ? "all" : fmt::format("about {}%", 100 * known / sampled), name, owner,
      role, key("allow-seen"));
}

}  // namespace infogeo::topics
