#include "engine/corpus/shares.hpp"

#include <atomic>

#include "engine/io/background.hpp"
#include "engine/runtime/shared_input.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

/// The bytes of the inputs' files, end to end.
class InputBytes {
 public:
  explicit InputBytes(const ImportInputs& inputs) : inputs_(inputs) {
    for (const std::string& input : inputs.paths) {
      std::error_code no_file;
      const std::uintmax_t size = std::filesystem::file_size(input, no_file);
      starts_.push_back(starts_.back() + (no_file ? 0 : static_cast<Index>(size)));
    }
  }

  Index size() const { return starts_.back(); }
  Index byte_of(const Cut& cut) const { return starts_[cut.input] + (cut.point ? cut.point->bit / 8 : 0); }

  /// A cut near `byte`, and beyond the cut `before`.
  Cut cut_near(Index byte, const Cut& before) {
    const Index input = std::ranges::upper_bound(starts_, byte) - starts_.begin() - 1;
    if (input == std::ssize(inputs_.paths)) return {input};
    if (const Cut inside{input, entry_after(input, byte - starts_[input])};
        inside.point && byte > starts_[input] && byte_of(inside) > byte_of(before))
      return inside;
    const bool start_is_nearer = byte - starts_[input] < starts_[input + 1] - byte;
    return {start_is_nearer && input > before.input ? input : input + 1};
  }

 private:
  std::optional<SeekPoint> entry_after(Index input, Index byte) {
    try {
      if (std::exchange(opened_input_, input) != input) opened_.emplace(inputs_.paths[input], inputs_, 1);
    } catch (const InputError&) {
      return std::nullopt;  // it is reported when its turn comes
    }
    return opened_ ? opened_->entry_after(byte) : std::nullopt;
  }

  const ImportInputs& inputs_;
  std::vector<Index> starts_{0};
  Index opened_input_ = -1;
  std::optional<OpenInput> opened_;
};

/// The first byte of a message from the root. The root asks, and the other ranks only answer.
enum class ShareRequest : char {
  read,    // a ShareOrder follows, and replaces any earlier one
  report,  // is answered by a ShareReport, or by nothing while the rank is at work
  frames,  // is answered by the next of its spool's frames, or by nothing after the last
  leave
};

void ask_rank(const Ranks& ranks, int rank, ShareRequest request, const std::string& details = "") {
  ranks.send(static_cast<char>(request) + details, rank);
}

// Each message lists its fields once, for a Packer or an Unpacker.

struct Packer {
  std::string bytes;

  void operator()(const std::string& text) { pack_text(bytes, text); }
  template <class T>
  void operator()(const T& value) {
    pack(bytes, value);
  }
  template <class List, class Visit>
  void list(const List& items, const Visit& visit) {
    pack(bytes, items.size());
    for (const auto& item : items) visit(item, *this);
  }
};

struct Unpacker {
  std::string_view bytes;

  void operator()(std::string& text) { text = unpack_text(bytes); }
  template <class T>
  void operator()(T& value) {
    value = unpack<T>(bytes);
  }
  template <class List, class Visit>
  void list(List& items, const Visit& visit) {
    for (auto left = unpack<std::size_t>(bytes); left > 0; --left) {
      typename List::value_type item{};
      visit(item, *this);
      items.insert(items.end(), std::move(item));
    }
  }
};

constexpr auto visit_fields = [](auto& archive, auto&... fields) { (archive(fields), ...); };
constexpr auto visit_value = [](auto& value, auto& archive) { archive(value); };

void visit_order(auto& order, auto& archive) {
  auto& rules = order.rules;
  visit_fields(archive, order.entry, order.exit, order.format, order.options_key, order.named_terms,
               order.scratch);
  visit_fields(archive, rules.tokens, rules.stem, rules.letter_case, rules.phrases, rules.keeps_forms,
               rules.snippets);
  archive.list(rules.stop_words, visit_value);
  archive.list(order.inputs, visit_value);
}

void visit_report(auto& report, auto& archive) {
  visit_fields(archive, report.entered_at, report.left_at, report.documents, report.skipped, report.failure);
  archive.list(report.hashes, visit_value);
  archive.list(report.findings, [](auto& found, auto& to) {
    visit_fields(to, found.kind, found.declared_terms, found.declared_first_id, found.remark);
    to.list(found.words, visit_value);
  });
}

std::string packed_report(const ShareReport& report) {
  Packer packer;
  visit_report(report, packer);
  return packer.bytes;
}

/// Reads on another thread, so that the rank answers the root at once.
class ShareJob {
 public:
  ShareJob(std::string_view packed_order, const ImportInputs& inputs, int threads)
      : inputs_(inputs), threads_(threads) {
    Unpacker unpacker{packed_order};
    visit_order(order_, unpacker);
  }
  ShareJob(const ShareJob&) = delete;
  ShareJob& operator=(const ShareJob&) = delete;
  ~ShareJob() { is_cancelled_ = true; }

  void start() {
    report_ = background_.submit([this] { return read(); });
  }

  std::string report() {
    try {
      const bool is_done = report_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
      return is_done ? packed_report(report_.get()) : "";
    } catch (const Error& error) {
      return packed_report({.failure = error.message()});
    } catch (const std::exception& error) {
      return packed_report({.failure = error.what()});
    }
  }

  std::string next_frames() {
    constexpr std::size_t message_bytes = 1U << 20U;
    std::string bytes;
    for (; spool_ && bytes.size() < message_bytes && frames_sent_ < spool_->frames().size(); ++frames_sent_) {
      const Spool::Frame& frame = spool_->frames()[frames_sent_];
      pack(bytes, frame);
      bytes += spool_->read(frame);
    }
    return bytes;
  }

 private:
  ShareReport read() {
    if (inputs_.options_key != order_.options_key) throw Error("it has other settings");
    ShareReport report;
    spool_ = std::make_unique<Spool>(order_.scratch, Spool::Use::nameless);
    Intake intake(*spool_, order_.rules, threads_, [] {});
    for (const std::string& path : order_.inputs) {
      report.hashes.push_back(sampled_hash(path));
      OpenInput input(path, inputs_, threads_);
      input.require_format(order_.format);
      Reading reading{{}, inputs_.options, intake, order_.scratch, order_.named_terms};
      reading.must_pause = [this] { return is_cancelled_ ? throw Error("cancelled") : false; };
      if (&path == &order_.inputs.front()) reading.entry = order_.entry;
      if (&path == &order_.inputs.back()) reading.exit = order_.exit;
      input.read(reading);
      if (reading.entry) report.entered_at = reading.entered_at;
      report.left_at = reading.left_at;
      if (!reading.left_at) report.findings.push_back(reading);
    }
    intake.end_segment();
    report.documents = intake.documents();
    report.skipped = intake.skipped();
    return report;
  }

  ShareOrder order_;
  const ImportInputs& inputs_;
  int threads_;
  std::atomic<bool> is_cancelled_ = false;
  std::unique_ptr<Spool> spool_;
  std::size_t frames_sent_ = 0;
  std::future<ShareReport> report_;
  Background background_;  // last, so that it ends first
};

}  // namespace

std::vector<Cut> plan_wave(const ImportInputs& inputs, Index input, const Bookmark& bookmark, int ranks,
                           Index most_plain_bytes) {
  const Index count = std::ssize(inputs.paths);
  const OpenInput first(inputs.paths[input], inputs, 1);
  const FormatReader reader = reader_of(first.format());
  if (!reader.can_pause || reader.read_lines == nullptr) return {Cut{count}};

  // Each share starts its own vocabulary, so shares are large. But a stop loses the other ranks' wave.
  const Index most_bytes = first.is_compressed() ? most_plain_bytes / 4 : most_plain_bytes;
  InputBytes bytes(inputs);
  Cut cut{input, bookmark.point};
  Index shares = ranks * std::max<Index>(ceil_div(bytes.size() - bytes.byte_of(cut), ranks * most_bytes), 1);
  std::vector<Cut> ends;
  for (; std::ssize(ends) < ranks && cut.input < count; --shares) {
    const Index start = bytes.byte_of(cut);
    cut = ends.emplace_back(bytes.cut_near(start + (bytes.size() - start) / shares, cut));
  }
  return ends;
}

void ShareReaders::start(int rank, const ShareOrder& order) const {
  Packer packer;
  visit_order(order, packer);
  ask_rank(ranks_, rank, ShareRequest::read, packer.bytes);
}

std::optional<ShareReport> ShareReaders::report(int rank) const {
  ask_rank(ranks_, rank, ShareRequest::report);
  const std::string answer = ranks_.receive(rank);
  if (answer.empty()) return std::nullopt;
  ShareReport report;
  Unpacker unpacker{answer};
  visit_report(report, unpacker);
  return report;
}

void ShareReaders::collect(int rank, Spool& spool) const {
  const Index first_segment = spool.next_segment();
  while (true) {
    ask_rank(ranks_, rank, ShareRequest::frames);
    const std::string bytes = ranks_.receive(rank);
    if (bytes.empty()) return;
    for (std::string_view rest = bytes; !rest.empty();) {
      const auto frame = unpack<Spool::Frame>(rest);
      spool.append({frame.kind, first_segment + frame.segment, frame.owner}, rest.substr(0, frame.size));
      rest.remove_prefix(frame.size);
    }
  }
}

void ShareReaders::dismiss() {
  for (; serving_ > 0; --serving_) ask_rank(ranks_, serving_, ShareRequest::leave);
}

void serve_shares(const ImportInputs& inputs, const Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  std::optional<ShareJob> job;
  std::optional<std::string> frames;  // the next are read while the root writes
  while (true) {
    const std::string message = ranks.receive(0);
    switch (static_cast<ShareRequest>(message[0])) {
      case ShareRequest::read:
        frames.reset();
        job.emplace(std::string_view(message).substr(1), inputs, runtime.threads());
        job->start();
        break;
      case ShareRequest::report:
        ranks.send(job->report(), 0);
        break;
      case ShareRequest::frames:
        if (!frames) frames = job->next_frames();
        ranks.send(*frames, 0);
        frames = job->next_frames();
        break;
      case ShareRequest::leave:
        return;
    }
  }
}

}  // namespace infogeo
