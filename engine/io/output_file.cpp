#include "engine/io/output_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstring>

#include <random>
#include <thread>

#include "engine/io/errors.hpp"

namespace infogeo {
namespace {

namespace fs = std::filesystem;

std::array<std::atomic<const OutputFile*>, 16> leftovers;

void swap_leftover(const OutputFile* from, const OutputFile* to) {
  for (auto& slot : leftovers) {
    const OutputFile* expected = from;
    if (slot.compare_exchange_strong(expected, to)) return;
  }
}

fs::path hidden_beside(const fs::path& target, const std::string& suffix) {
  return target.parent_path() / ("." + target.filename().string() + suffix);
}

fs::path draft_of(const fs::path& target, const OutputFile::Token& token) {
  return hidden_beside(target, "." + std::string(token.data(), token.size()) + ".draft");
}

bool is_still_at(const Descriptor& file, const fs::path& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(file.get(), &opened) == 0 && stat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

}  // namespace

OutputFile::OutputFile(const Sink& sink, const std::vector<Source>& inputs)
    : name_(sink.label), memory_(sink.memory) {
  if (memory_) return;
  if (name_ == "-")
    throw input_error("{} needs the name of a file; it cannot write to standard output", key("output"));
  std::error_code failure;
  target_ = fs::absolute(name_, failure);
  // Write through symbolic links, even to a file that is not there yet.
  for (int links = 0; links < 40 && fs::is_symlink(target_, failure); ++links) {
    target_ = target_.parent_path() / fs::read_symlink(target_);
  }
  target_ = fs::weakly_canonical(target_, failure);
  if (failure) throw input_error("cannot write {}: {}", name_, failure.message());
  check_target(sink.overwrite, inputs);

  std::random_device entropy;
  fmt::format_to(token_.data(), "{:08x}{:08x}", entropy(), entropy());
  draft_ = draft_of(target_, token_);
  lock_path_ = hidden_beside(target_, ".lock");
  take_lock();
  sign_lock();
  try {
    check_target(sink.overwrite, inputs);  // the job that held the lock may have written it
  } catch (const InputError&) {
    clear_away();
    throw;
  }
  swap_leftover(nullptr, this);
}

OutputFile::~OutputFile() {
  if (memory_) return;
  swap_leftover(this, nullptr);
  clear_away();
}

const fs::path& OutputFile::draft() const {
  if (memory_) throw InputError(name_ + " must be a path, since this command cannot write to memory");
  require_token();  // an ousted job has no draft
  return draft_;
}

void OutputFile::clear_away() const {
  unlink(draft_.c_str());
  if (token_in_lock() == token_) unlink(lock_path_.c_str());
}

void OutputFile::remove_leftovers() {
  for (auto& slot : leftovers) {
    if (const OutputFile* output = slot.exchange(nullptr)) output->clear_away();
  }
}

void OutputFile::check_target(bool overwrite, const std::vector<Source>& inputs) const {
  std::error_code ignored;
  if (!fs::exists(target_, ignored)) return;
  if (!fs::is_regular_file(target_)) throw input_error("cannot write {}: it is not a file", name_);
  for (const Source& input : inputs) {
    if (!input.is_memory() && fs::equivalent(input.path(), target_, ignored)) {
      throw input_error("{} is both an input and the output\nGive {} another name.", name_, key("output"));
    }
  }
  if (!overwrite)
    throw InputError(fmt::format("{} already exists\nAdd {} to replace it.", name_, key("overwrite")),
                     ErrorCode::output_exists);
}

/// Goes without on a file system that cannot lock.
void OutputFile::take_lock() {
  // A job that was just killed may hold the lock for a moment longer.
  for (int attempt = 0; attempt < 20; ++attempt) {
    const int opened = open(lock_path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (opened < 0) {
      const std::string reason = errno == ENOENT ? "its folder does not exist" : std::strerror(errno);
      throw input_error("cannot write {}: {}", name_, reason);
    }
    lock_ = Descriptor(opened);
    if (flock(lock_.get(), LOCK_EX | LOCK_NB) == 0) {
      if (is_still_at(lock_, lock_path_)) return;
    } else if (errno != EWOULDBLOCK) {
      return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  throw input_error("another job is writing {}\nWait for it to end, or give {} another name.", name_,
                    key("output"));
}

/// All zeros unless the lock file is still ours and holds a token. Safe in a signal handler.
OutputFile::Token OutputFile::token_in_lock() const {
  // Opening makes NFS drop its cache. SMB lets only the descriptor that holds the lock read.
  const Descriptor fresh(open(lock_path_.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
  Token token{};
  const bool whole = is_still_at(lock_, lock_path_) &&
                     pread(lock_.get(), token.data(), token.size(), 0) == std::ssize(token);
  const auto is_digit = [](char c) { return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f'); };
  return whole && std::ranges::all_of(token, is_digit) ? token : Token{};
}

void OutputFile::sign_lock() const {
  const Token earlier = token_in_lock();
  const Descriptor copy(dup(lock_.get()));  // closing it is what shows the write to other nodes
  if (write(copy.get(), token_.data(), token_.size()) != std::ssize(token_)) {
    const std::string reason = std::strerror(errno);
    unlink(lock_path_.c_str());
    throw input_error("cannot write {}: {}", name_, reason);
  }
  if (earlier != Token{}) unlink(draft_of(target_, earlier).c_str());
}

void OutputFile::require_token() const {
  if (token_in_lock() == token_) return;
  throw Error(
      fmt::format("another job has begun to write {}, or {} was removed, so this one stops\nGive each job "
                  "its own {}, and leave its hidden files alone.",
                  name_, lock_path_.filename().string(), key("output")));
}

void OutputFile::require_space(Index bytes) const {
  if (memory_) return;
  std::error_code unknown;
  const std::uintmax_t available = fs::space(target_.parent_path(), unknown).available;
  if (!unknown && static_cast<std::uintmax_t>(bytes) > available) {
    throw input_error("{} needs {:.1f} MiB, and its disk has {:.1f} MiB free", name_, bytes / 0x1p20,
                      available / 0x1p20);
  }
}

void OutputFile::publish() const {
  if (memory_) return;
  const auto check = [this](bool done) {
    const int error = errno;
    require_token();  // which also explains a draft that has gone
    if (!done) throw Error(fmt::format("cannot write {}: {}", name_, std::strerror(error)));
  };
  const Descriptor file(open(draft_.c_str(), O_RDWR | O_CLOEXEC));
  struct stat replaced{};
  if (file.is_open() && stat(target_.c_str(), &replaced) == 0) fchmod(file.get(), replaced.st_mode & 0777U);
  check(file.is_open() && fsync(file.get()) == 0);
  if (rename(draft_.c_str(), target_.c_str()) != 0) check(false);
  // Makes the rename durable, where folders can be synced.
  const Descriptor folder(open(target_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.is_open()) fsync(folder.get());
}

}  // namespace infogeo
