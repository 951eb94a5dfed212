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

}  // namespace

CorpusSketch CorpusSketch::read(const Hdf5File& model) {
  CorpusSketch sketch;
  const std::string text = model.has("/corpus") ? to_text(model.attributes("/corpus")["fingerprint"]) : "";
  std::from_chars(text.data(), text.data() + text.size(), sketch.fingerprint_, 16);
  if (!model.has(sketch_dataset)) return sketch;
  for (const std::int64_t hash : model.dataset(sketch_dataset).read_all<std::int64_t>()) sketch.offer(hash);
  return sketch;
}

void CorpusSketch::write(Hdf5File& model) const {
  if (!least_.empty()) model.write(sketch_dataset, std::vector(least_.begin(), least_.end()));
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
}

void CorpusSketch::add(const Digest& digest) {
  fingerprint_ += digest.fingerprint;
  for (const std::int64_t hash : digest.hashes) offer(hash);
}

void CorpusSketch::offer(std::int64_t hash) {
  if (least_.size() == sketched_documents && hash >= *least_.rbegin()) return;
  least_.insert(hash);
  if (least_.size() > sketched_documents) least_.erase(std::prev(least_.end()));
}

void CorpusSketch::finish(const Ranks& ranks, float count_unit) {
  fingerprint_ = ranks.sum(static_cast<std::int64_t>(fingerprint_)) + std::ilogb(count_unit);
  for (const std::int64_t hash : ranks.join(std::vector(least_.begin(), least_.end()))) offer(hash);
}

std::string CorpusSketch::fingerprint() const { return fmt::format("{:016x}", fingerprint_); }

void CorpusSketch::require_unseen(const CorpusSketch& seen, const std::string& name, const std::string& owner,
                                  std::string_view role) const {
  // A full sketch says nothing of a hash that is larger than all that it holds.
  const auto end =
      seen.least_.size() < sketched_documents ? least_.end() : least_.upper_bound(*seen.least_.rbegin());
  const Index sampled = std::distance(least_.begin(), end);
  const Index known =
      std::count_if(least_.begin(), end, [&](std::int64_t hash) { return seen.least_.contains(hash); });
  const bool is_same = fingerprint_ == seen.fingerprint_;
  if (!is_same && (known < 8 || 2 * known <= sampled)) return;
  throw input_error(
      "{} of the documents of {} are training documents of {}, so they are not {}\n'corpus split' holds "
      "documents out. To use them all the same, add {}.",
      is_same || known == sampled ? "all" : fmt::format("about {}%", 100 * known / sampled), name, owner,
      role, key("allow-seen"));
}

}  // namespace infogeo::topics
