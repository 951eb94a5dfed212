#include "engine/corpus/formats/triples.hpp"

#include <fmt/format.h>

#include "kernels/core/error.hpp"

namespace infogeo {

Triples::Triples(std::string name, Index rows, Index columns, Index entries, Reading& reading)
    : name_(std::move(name)),
      reading_(reading),
      documents_(reading.settings.transpose ? columns : rows),
      terms_(reading.settings.transpose ? rows : columns),
      spool_(reading.scratch, Spool::Use::nameless),
      buckets_(std::clamp<Index>(entries >> 23, 1, 1024)) {
  if (documents_ < 0 || documents_ > Index{1} << 40 || terms_ < 0 || terms_ > max_terms)
    throw InputError(fmt::format(
        "{} claims {} documents of {} terms, and the limit for terms is {}\nIf its rows are words, give {}.",
        name_, documents_, terms_, max_terms, key("transpose")));
  const Index named = reading.named_terms;
  if (named > 0 && named != terms_ && (named < terms_ || named == documents_))
    throw InputError(fmt::format(
        "{} has {} documents of {} terms, but the vocabulary has {} words{}", name_, documents_, terms_,
        named,
        named == documents_ ? fmt::format("\nIf its rows are words, give {}.", key("transpose")) : ""));
  bucket_rows_ = documents_ / std::ssize(buckets_) + 1;
  reading.kind = TermKind::id;
  reading.declared_terms = terms_;
}

void Triples::add(Index row, Index column, Index count) {
  if (reading_.settings.transpose) std::swap(row, column);
  const std::size_t bucket = row / bucket_rows_;
  buckets_[bucket].push_back({row, {static_cast<std::int32_t>(column), static_cast<std::int32_t>(count)}});
  ++entries_;
  if (buckets_[bucket].size() == 8192) spill(bucket);
}

void Triples::spill(std::size_t bucket) {
  spool_.append({Spool::Kind::triples, 0, static_cast<Index>(bucket)}, bytes_of(buckets_[bucket]));
  buckets_[bucket].clear();
  reading_.must_pause();
}

std::vector<Triples::Triple> Triples::sorted_bucket(Index bucket) const {
  std::vector<Triple> triples = buckets_[bucket];
  for (const Spool::Frame& frame : spool_.frames()) {
    if (frame.owner != bucket) continue;
    const std::string bytes = spool_.read(frame);
    for (std::string_view rest = bytes; !rest.empty();) triples.push_back(unpack<Triple>(rest));
  }
  std::ranges::stable_sort(triples, {}, &Triple::document);
  return triples;
}

void Triples::finish(const DocumentNotes& notes) {
  // Empty rows and unused words cost nothing in the file, but they would in ours.
  const bool are_named = reading_.named_terms > 0 || !reading_.words.empty();
  if (documents_ > 100'000 + 100 * entries_ || (!are_named && terms_ > (1 << 21) + 100 * entries_))
    throw InputError(
        fmt::format("{} claims {} documents of {} terms, but has only {} entries\nIts header is damaged.",
                    name_, documents_, terms_, entries_));
  reading_.intake.begin(name_, [](std::string_view record, DocumentBuilder& document) {
    while (!record.empty()) {
      const auto entry = unpack<Entry>(record);
      document.add_id(entry.word, entry.count);
    }
    return true;
  });
  std::string record;
  for (Index bucket = 0, row = 0; row < documents_; ++bucket) {
    const std::vector<Triple> triples = sorted_bucket(bucket);
    auto next = triples.begin();
    for (; row < std::min(documents_, (bucket + 1) * bucket_rows_); ++row) {
      record.clear();
      for (; next != triples.end() && next->document == row; ++next) pack(record, next->entry);
      Intake::Notes own;
      for (std::size_t note = 0; note < own.size(); ++note) {
        if (!notes.columns[note].empty()) own[note] = notes.columns[note].at(row);
      }
      reading_.intake.add(record, 0, own);
      reading_.must_pause();
    }
  }
}

}  // namespace infogeo
