#include "engine/corpus/share_readers.hpp"

#include <atomic>

#include "engine/corpus/import_identity.hpp"
#include "engine/corpus/open_input.hpp"
#include "engine/runtime/shared_input.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

/// Reads on another thread, so that the rank answers the root at once.
class ShareJob {
 public:
  ShareJob(ShareOrder order, const ImportSettings& settings, int threads)
      : order_(std::move(order)), settings_(settings), threads_(threads) {}
  ShareJob(const ShareJob&) = delete;
  ShareJob& operator=(const ShareJob&) = delete;
  ~ShareJob() { is_cancelled_ = true; }

  void start() {
    report_ = background_.submit([this] { return read(); });
  }

  std::string report() {
    try {
      const bool is_done = report_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
      return is_done ? report_.get().packed() : "";
    } catch (const std::exception& error) {
      return ShareReport{.failure = error.what()}.packed();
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
    if (setting_lines(recorded_settings(settings_.reading)) != order_.format_settings)
      throw Error("it has other settings");
    ShareReport report;
    spool_ = std::make_unique<Spool>(order_.scratch, Spool::Use::nameless);
    Intake intake(*spool_, order_.rules, threads_, [] {});
    for (const std::string& path : order_.inputs) {
      report.hashes.push_back(sampled_hash(path));
      OpenInput input(path, settings_, threads_);
      input.require_format(order_.format);
      Reading reading{{}, settings_.reading, intake, order_.scratch, order_.named_terms};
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
  const ImportSettings& settings_;
  int threads_;
  std::atomic<bool> is_cancelled_ = false;
  std::unique_ptr<Spool> spool_;
  std::size_t frames_sent_ = 0;
  std::future<ShareReport> report_;
  Background background_;  // last, so that it ends first
};

}  // namespace

void ShareReaders::ask(int rank, ShareRequest request, const std::string& details) const {
  ranks_.send(static_cast<char>(request) + details, rank);
}

void ShareReaders::start(int rank, const ShareOrder& order) const {
  ask(rank, ShareRequest::read, order.packed());
}

std::optional<ShareReport> ShareReaders::report(int rank) const {
  ask(rank, ShareRequest::report);
  const std::string answer = ranks_.receive(rank);
  return answer.empty() ? std::nullopt : std::optional(ShareReport::unpacked(answer));
}

void ShareReaders::collect(int rank, Spool& spool) const {
  const Index first_segment = spool.next_segment();
  while (true) {
    ask(rank, ShareRequest::frames);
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
  for (; serving_ > 0; --serving_) ask(serving_, ShareRequest::leave);
}

void serve_shares(const ImportSettings& settings, const Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  std::optional<ShareJob> job;
  std::optional<std::string> frames;  // the next are read while the root writes
  while (true) {
    const std::string message = ranks.receive(0);
    switch (static_cast<ShareRequest>(message[0])) {
      case ShareRequest::read:
        frames.reset();
        job.emplace(ShareOrder::unpacked(std::string_view(message).substr(1)), settings, runtime.threads());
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
