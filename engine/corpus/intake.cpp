#include "engine/corpus/intake.hpp"

#include <fmt/format.h>

#include "kernels/core/error.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo {

Intake::Intake(Spool& spool, const WordRules& rules, int threads, std::function<void()> after_round,
               Index most_terms)
    : spool_(spool),
      rules_(rules),
      threads_(threads),
      after_round_(std::move(after_round)),
      most_terms_(most_terms),
      segment_(spool.next_segment()),
      builders_(threads) {}

void Intake::begin(std::string name, RecordParser parser) {
  source_ = std::make_shared<const Source>(Source{std::move(name), std::move(parser)});
}

void Intake::add(std::string_view record, Index line, const Notes& notes) {
  constexpr std::size_t chunk_bytes = 1U << 17U;
  if (round_.empty() || round_.back().source != source_ || round_.back().bytes.size() >= chunk_bytes)
    round_.push_back({source_});
  std::string& bytes = round_.back().bytes;
  pack(bytes, line);
  for (const std::string_view note : notes) pack_text(bytes, note);
  pack_text(bytes, record);
  // Long records make a round of fewer chunks, which bounds its memory.
  Index chunks = 0;
  if (bytes.size() < chunk_bytes && std::ssize(round_) <= 8 * threads_) return;
  for (const Chunk& chunk : round_) chunks += 1 + static_cast<Index>(chunk.bytes.size() >> 21U);
  if (chunks < 8 * threads_) return;
  start_round();
  after_round_();
}

void Intake::start_round() {
  std::vector<Chunk> round = std::exchange(round_, {});
  wait();
  auto work = [this, round = std::move(round)]() mutable { return process(round); };
  // With more threads, the next round is read meanwhile.
  pending_ = background_.submit_if(threads_ > 1, std::move(work));
  if (threads_ == 1) wait();
}

void Intake::wait() {
  if (!pending_.valid()) return;
  const auto [documents, skipped] = pending_.get();
  documents_ += documents;
  skipped_ += skipped;
}

void Intake::drain() {
  if (!round_.empty()) start_round();
  wait();
}

void Intake::end_segment() {
  drain();
  write_terms();
}

void Intake::parse(Chunk& chunk, DocumentBuilder& builder) {
  std::string documents;
  for (std::string_view rest = chunk.bytes; !rest.empty();) {
    const auto line = unpack<Index>(rest);
    try {
      for (std::size_t note = 0; note < note_names.size(); ++note) builder.note(note, unpack_text(rest));
      const bool is_document = chunk.source->parser(unpack_text(rest), builder);
      is_document ? builder.end_document(documents) : builder.forget_notes();
      ++(is_document ? chunk.documents : chunk.skipped);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}{}: {}", chunk.source->name, line > 0 ? fmt::format(":{}", line) : "",
                                   error.what()));
    }
  }
  chunk.bytes = std::move(documents);
}

Intake::Counts Intake::process(std::vector<Chunk>& round) {
  parallel_for(threads_, std::ssize(round), 1, [&](Index k, Index /*last*/, int thread) {
    round[k].thread = thread;
    try {
      if (!builders_[thread]) builders_[thread] = std::make_unique<DocumentBuilder>(rules_);
      parse(round[k], *builders_[thread]);
    } catch (...) {
      round[k].failure = std::current_exception();
      builders_[thread].reset();  // it is in mid-document
    }
  });
  Counts counts;
  for (const Chunk& chunk : round) {
    if (chunk.failure) std::rethrow_exception(chunk.failure);
    spool_.append({rules_.phrases ? Spool::Kind::sequences : Spool::Kind::documents, segment_, chunk.thread}, chunk.bytes);
    counts.first += chunk.documents;
    counts.second += chunk.skipped;
  }
  Index held = 0;
  for (const auto& builder : builders_) held += builder ? builder->size() : 0;
  if (held > most_terms_) write_terms();
  return counts;
}

void Intake::write_terms() {
  std::vector<std::vector<std::string>> packed(threads_);
  parallel_for(threads_, threads_, 1, [&](Index k, Index /*last*/, int /*thread*/) {
    if (builders_[k])
      builders_[k]->pack_terms([&](std::string_view bytes) { packed[k].emplace_back(bytes); });
    builders_[k].reset();
  });
  for (int thread = 0; thread < threads_; ++thread) {
    for (const std::string& bytes : packed[thread])
      spool_.append({Spool::Kind::terms, segment_, thread}, bytes);
  }
  ++segment_;
}

}  // namespace infogeo
