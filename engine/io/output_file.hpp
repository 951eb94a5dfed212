#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "engine/io/descriptor.hpp"
#include "engine/io/source.hpp"

namespace infogeo {

/// The one way in which results and checkpoints reach the disk: a draft is written beside the target, synced
/// and renamed, so the target is whole or absent. A lock keeps a second job away for as long as this lives.
///
/// Some file systems cannot lock, or lock within a node alone. So each job's draft has a name of its own, and
/// the lock file holds it. A job that gets in removes the draft named there, which is a killed job's; if that
/// job is alive after all, it no longer finds its own name in the lock file, and stops.
class OutputFile {
 public:
  using Token = std::array<char, 16>;

  /// Refuses a target that cannot be written, that exists without `overwrite`, or that is one of `inputs`.
  OutputFile(const Sink& sink, const std::vector<Source>& inputs);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  const std::string& name() const { return name_; }
  /// Null unless the output stays in the caller's memory. Then there is no draft, and asking for it throws.
  MemoryOutput* memory() const { return memory_.get(); }
  const std::filesystem::path& draft() const;

  /// Throws if another job has taken the output over.
  void require_token() const;
  /// Throws unless the disk has room for `bytes` more.
  void require_space(Index bytes) const;

  /// Puts the finished draft in the target's place. May be repeated with a new draft.
  void publish() const;

  /// Removes the drafts and locks of this process. Safe in a signal handler.
  static void remove_leftovers();

 private:
  void check_target(bool overwrite, const std::vector<Source>& inputs) const;
  void take_lock();
  Token token_in_lock() const;
  void sign_lock() const;
  void clear_away() const;

  std::string name_;
  std::shared_ptr<MemoryOutput> memory_;
  Token token_{};
  std::filesystem::path target_;
  std::filesystem::path draft_;
  std::filesystem::path lock_path_;
  Descriptor lock_;
};

}  // namespace infogeo
