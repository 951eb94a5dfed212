#pragma once

// The ranks other than the root read shares of an import, each into a spool of its own. The root takes those
// over in order, so its spool and its checkpoints are the same kind on any number of ranks.

#include "engine/corpus/share_messages.hpp"

namespace infogeo {

/// The root's end. The other ranks are in `serve_shares` until it dismisses them, or ends.
class ShareReaders {
 public:
  explicit ShareReaders(const Ranks& ranks) : ranks_(ranks), serving_(ranks.size() - 1) {}
  ShareReaders(const ShareReaders&) = delete;
  ShareReaders& operator=(const ShareReaders&) = delete;
  ~ShareReaders() { dismiss(); }

  /// They are the ranks from 1 on.
  int size() const { return serving_; }

  void start(int rank, const ShareOrder& order) const;
  /// Nothing while the rank is at work.
  std::optional<ShareReport> report(int rank) const;
  /// Appends what the rank has spooled, as new segments.
  void collect(int rank, Spool& spool) const;
  void dismiss();

 private:
  void ask(int rank, ShareRequest request, const std::string& details = "") const;

  const Ranks& ranks_;
  int serving_;
};

/// The other ranks' end. A failure goes into the report, for the root to judge.
void serve_shares(const ImportSettings& settings, const Runtime& runtime);

}  // namespace infogeo
