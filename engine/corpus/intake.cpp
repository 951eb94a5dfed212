#include "engine/corpus/intake.hpp"

#include "engine/io/errors.hpp"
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
      builders_(threads),
      idle_builders_(threads),
      parsing_(threads) {
  std::iota(idle_builders_.rbegin(), idle_builders_.rend(), 0);
}

void Intake::begin(std::string name, RecordParser parser) {
  input_ = std::make_shared<const Input>(Input{std::move(name), std::move(parser)});
}

void Intake::add(std::string_view record, Index line, const Notes& notes) {
  constexpr std::size_t chunk_bytes = 1U << 17U;
  if (chunk_.input != input_) submit();
  chunk_.input = input_;
  pack(chunk_.bytes, line);
  pack(chunk_.bytes, static_cast<std::uint32_t>(notes.size()));
  for (const std::string_view note : notes) pack_text(chunk_.bytes, note);
  pack_text(chunk_.bytes, record);
  if (chunk_.bytes.size() >= chunk_bytes) submit();
  if (held_terms_ > most_terms_) end_segment();
  if (chunks_ < 8 * threads_) return;
  chunks_ = 0;
  after_round_();
}

void Intake::submit() {
  if (chunk_.bytes.empty()) return;
  parsing_bytes_ += chunk_.record_bytes = std::ssize(chunk_.bytes);
  chunks_ += 1 + (chunk_.record_bytes >> 21);
  parsing_.submit([this, chunk = std::exchange(chunk_, {})]() mutable { return parse(std::move(chunk)); });
  // Long records are taken fewer at a time, which bounds the memory.
  while (parsing_.is_full() || parsing_bytes_ > Index{threads_} << 24) spool_oldest();
}

Intake::Chunk Intake::parse(Chunk chunk) {
  std::unique_lock lock(mutex_);
  chunk.builder = idle_builders_.back();
  idle_builders_.pop_back();
  lock.unlock();
  std::unique_ptr<DocumentBuilder>& builder = builders_[chunk.builder];
  std::exception_ptr failure;
  try {
    if (!builder) builder = std::make_unique<DocumentBuilder>(rules_);
    parse_records(chunk, *builder);
  } catch (...) {
    failure = std::current_exception();
    builder.reset();  // it is in mid-document
  }
  lock.lock();
  idle_builders_.push_back(chunk.builder);
  if (failure) std::rethrow_exception(failure);
  return chunk;
}

void Intake::parse_records(Chunk& chunk, DocumentBuilder& builder) {
  const Index terms_before = builder.size();
  std::string documents;
  for (std::string_view rest = chunk.bytes; !rest.empty();) {
    const auto line = unpack<Index>(rest);
    try {
      const auto notes = unpack<std::uint32_t>(rest);
      for (std::size_t note = 0; note < notes; ++note) builder.note(note, unpack_text(rest));
      const bool is_document = chunk.input->parser(unpack_text(rest), builder);
      is_document ? builder.end_document(documents) : builder.forget_notes();
      ++(is_document ? chunk.documents : chunk.skipped);
    } catch (const InputError& error) {
      if (line < 0) throw input_error("{}[{}]: {}", chunk.input->name, ~line, error.message());
      throw input_error("{}{}: {}", chunk.input->name, line > 0 ? fmt::format(":{}", line) : "",
                        error.message());
    }
  }
  chunk.bytes = std::move(documents);
  chunk.new_terms = builder.size() - terms_before;
}

void Intake::spool_oldest() {
  Chunk chunk;
  try {
    chunk = parsing_.take();
  } catch (...) {  // the errors of later records must not replace it
    parsing_.forget();
    chunk_ = {};
    throw;
  }
  spool_.append({rules_.phrases ? Spool::Kind::sequences : Spool::Kind::documents, segment_, chunk.builder},
                chunk.bytes);
  parsing_bytes_ -= chunk.record_bytes;
  held_terms_ += chunk.new_terms;
  documents_ += chunk.documents;
  skipped_ += chunk.skipped;
}

void Intake::drain() {
  submit();
  while (parsing_.size() > 0) spool_oldest();
}

void Intake::end_segment() {
  drain();
  write_terms();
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
  held_terms_ = 0;
  ++segment_;
}

}  // namespace infogeo
