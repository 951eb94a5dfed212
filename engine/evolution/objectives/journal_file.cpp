#include "engine/evolution/objectives/journal_file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <bit>
#include <condition_variable>
#include <cstring>
#include <mutex>

#include "engine/io/checksum.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/input_path.hpp"

namespace infogeo::evolution {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(Evaluation) == 32);

constexpr Index journal_version = 1;
constexpr std::array journal_magic{'I', 'G', 'J', 'O', 'U', 'R', 'N', 'L'};
constexpr Index evaluation_words = sizeof(Evaluation) / sizeof(double);

struct JournalPreamble {
  std::array<char, 8> magic = journal_magic;
  Index version = journal_version;
  Index dimension = 0;
  Index names = 0;
  Index text_bytes = 0;
};

Index record_bytes(Index dimension) { return 8 * (evaluation_words + dimension + 1); }

template <class T>
void append_raw(std::string& bytes, const T* items, std::size_t count = 1) {
  bytes.append(reinterpret_cast<const char*>(items), count * sizeof(T));
}

void seal(std::string& bytes) {
  const std::uint64_t checksum = crc_of(bytes);
  append_raw(bytes, &checksum);
}

bool is_sealed(std::string_view bytes) {
  std::uint64_t stored = 0;
  std::memcpy(&stored, &bytes[bytes.size() - sizeof stored], sizeof stored);
  return stored == crc_of(bytes.substr(0, bytes.size() - sizeof stored));
}

std::string encode_header(const JournalHeader& header) {
  std::string text;
  for (const auto* list : {&header.names, &header.identity}) {
    for (const std::string& entry : *list) text.append(entry).push_back('\0');
  }
  const JournalPreamble preamble{
      .dimension = header.dimension, .names = std::ssize(header.names), .text_bytes = std::ssize(text)};
  std::string bytes;
  append_raw(bytes, &preamble);
  bytes += text;
  seal(bytes);
  return bytes;
}

}  // namespace

std::filesystem::path journal_folder(const std::string& state) { return state + ".journal"; }

std::filesystem::path journal_file(const std::string& state, int rank) {
  return journal_folder(state) / fmt::format("rank-{}.bin", rank);
}

std::vector<std::filesystem::path> journal_files(const std::string& state) {
  std::vector<std::filesystem::path> files;
  if (!std::filesystem::is_directory(journal_folder(state))) return files;
  for (const auto& entry : std::filesystem::directory_iterator(journal_folder(state))) {
    const std::string name = entry.path().filename();
    if (name.starts_with("rank-") && name.ends_with(".bin")) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

JournalReader::JournalReader(const std::filesystem::path& path) : name_(path), file_(path, std::ios::binary) {
  require_readable_file(path);
  const auto require_intact = [&](bool intact) {
    if (intact) return;
    throw input_error("{} is damaged, or is no journal\nRemove it to go on without its evaluations.", name_);
  };
  const auto size = static_cast<Index>(std::filesystem::file_size(path));
  JournalPreamble preamble;
  require_intact(file_.read(reinterpret_cast<char*>(&preamble), sizeof preamble) &&
                 preamble.magic == journal_magic);
  if (preamble.version != journal_version) {
    throw input_error(
        "{} has format version {}, and this program reads version {}\nUse the infogeo that wrote it.", name_,
        preamble.version, journal_version);
  }
  require_intact(preamble.text_bytes >= 0 && preamble.text_bytes <= size && preamble.dimension > 0 &&
                 preamble.dimension < Index{1} << 40);
  start_ = Index{sizeof preamble} + preamble.text_bytes + 8;
  std::string bytes(start_, '\0');
  require_intact(file_.seekg(0).read(bytes.data(), start_) && is_sealed(bytes));

  header_.dimension = preamble.dimension;
  for (std::string_view text = std::string_view(bytes).substr(sizeof preamble, preamble.text_bytes);
       !text.empty();) {
    const std::size_t length = text.find('\0');
    require_intact(length != std::string_view::npos);
    (std::ssize(header_.names) < preamble.names ? header_.names : header_.identity)
        .emplace_back(text.substr(0, length));
    text.remove_prefix(length + 1);
  }
  records_ = (size - start_) / record_bytes(header_.dimension);
}

Index JournalReader::end() const { return start_ + records_ * record_bytes(header_.dimension); }

std::optional<Evaluation> JournalReader::read(Index record) {
  const Index size = record_bytes(header_.dimension);
  words_.resize(size / 8);
  char* bytes = reinterpret_cast<char*>(words_.data());
  if (record != next_) file_.seekg(start_ + record * size);
  next_ = record + 1;
  if (!file_.read(bytes, size)) throw Error(fmt::format("cannot read record {} of {}", record, name_));
  if (!is_sealed(std::string_view(bytes, size))) return std::nullopt;
  return Evaluation{std::bit_cast<Index>(words_[0]), words_[1], words_[2],
                    std::bit_cast<EvaluationStatus>(words_[3])};
}

Point JournalReader::point() const { return Point(words_).subspan(evaluation_words, header_.dimension); }

JournalWriter::JournalWriter(const std::filesystem::path& path, const JournalHeader& header) : name_(path) {
  if (std::filesystem::exists(path)) {
    const Index end = JournalReader(path).end();
    file_ = Descriptor(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    require(file_.is_open() && ftruncate(file_.get(), end) == 0);
  } else {
    // The header is whole or the file absent.
    std::error_code shows_below;
    std::filesystem::create_directory(path.parent_path(), shows_below);
    const std::string draft = name_ + ".draft";
    file_ = Descriptor(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666));
    require(file_.is_open());
    write_all(encode_header(header));
    require(fsync(file_.get()) == 0 && rename(draft.c_str(), path.c_str()) == 0);
    for (const std::filesystem::path& parent : {path.parent_path(), path.parent_path() / ".."}) {
      const Descriptor folder(open(parent.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
      if (folder.is_open()) fsync(folder.get());
    }
  }
  syncer_ = std::jthread([this](const std::stop_token& stop) { keep_synced(stop); });
}

void JournalWriter::append(const Evaluation& evaluation, Point point) {
  record_.clear();
  append_raw(record_, &evaluation);
  append_raw(record_, point.data(), point.size());
  seal(record_);
  write_all(record_);
  unsynced_ = true;
  errno = sync_error_;
  require(errno == 0);
}

void JournalWriter::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = write(file_.get(), bytes.data(), bytes.size());
    require(written > 0 || errno == EINTR);
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

void JournalWriter::keep_synced(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  for (bool last = false; !last;) {
    last = sleeper.wait_for(lock, stop, std::chrono::seconds(1), [&] { return stop.stop_requested(); });
    if (unsynced_.exchange(false) && fdatasync(file_.get()) != 0) sync_error_ = errno;
  }
}

void JournalWriter::require(bool done) const {
  if (done) return;
  throw Error(fmt::format("cannot write {}: {}\nWhat it holds is safe: {} goes on from there.", name_,
                          std::strerror(errno), key("resume")));
}

}  // namespace infogeo::evolution
