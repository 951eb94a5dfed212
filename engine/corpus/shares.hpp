#pragma once

// How ranks divide an import. They read in waves: a wave is a stretch of the inputs, cut into a share for
// each rank, of which the root has the first. Each other rank reads its share into a spool of its own. The
// root takes those over in order, so its spool and its checkpoints are the same kind on any number of ranks.

#include "engine/corpus/formats/formats.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo {

/// Between two shares: before an input, or at the first page of a dump that starts beyond a point.
struct Cut {
  Index input = 0;
  std::optional<SeekPoint> point;
};

/// Where each share of the wave that begins at `bookmark` in `input` ends. There are fewer shares than ranks
/// if the inputs cannot be cut so often.
std::vector<Cut> plan_wave(const ImportInputs& inputs, Index input, const Bookmark& bookmark, int ranks,
                           Index most_plain_bytes = Index{1} << 30);

/// What the root asks a rank to read.
struct ShareOrder {
  std::vector<std::string> inputs;
  std::optional<SeekPoint> entry;  // into the first input
  std::optional<SeekPoint> exit;   // from the last
  Format format = Format::automatic;
  std::string options_key;  // the root's, which may come from a checkpoint that only it sees
  Index named_terms = 0;
  std::string scratch;  // a free name for a nameless file
  WordRules rules;
};

/// What a rank has read.
struct ShareReport {
  /// Lines and offsets in the first input count from where the rank entered it.
  std::optional<Bookmark> entered_at;
  std::optional<Bookmark> left_at;
  Index documents = 0;
  Index skipped = 0;
  std::string failure;
  std::vector<Findings> findings;  // of the inputs that it read to their end
  std::vector<Index> hashes;       // of all its inputs
};

/// The root's end. The other ranks are in `serve_shares` until it dismisses them, or ends.
class ShareReaders {
 public:
  explicit ShareReaders(const Ranks& ranks) : ranks_(ranks), serving_(ranks.size() - 1) {}
  ShareReaders(const ShareReaders&) = delete;
  ShareReaders& operator=(const ShareReaders&) = delete;
  ~ShareReaders() { dismiss(); }

  /// How many ranks still serve. They are the ranks from 1 on.
  int size() const { return serving_; }

  void start(int rank, const ShareOrder& order) const;
  /// The rank's report, or nothing while it is at work.
  std::optional<ShareReport> report(int rank) const;
  /// Appends what the rank has spooled, as new segments.
  void collect(int rank, Spool& spool) const;
  void dismiss();

 private:
  const Ranks& ranks_;
  int serving_;
};

/// The other ranks' end. A failure goes into the report, for the root to judge.
void serve_shares(const ImportInputs& inputs, const Runtime& runtime);

}  // namespace infogeo
