#include "engine/io/bunzip.hpp"

#include <bzlib.h>
#include <fmt/format.h>

#include <bit>
#include <bitset>
#include <utility>

#include "kernels/core/error.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo {
namespace {

constexpr std::uint64_t block_mark = 0x314159265359;
constexpr std::uint64_t end_mark = 0x177245385090;
constexpr Index longest_block_bits = Index{32} << 20;  // 900,000 codes of up to 20 bits

/// The pairs of bytes that lie within a mark, at each of its eight alignments.
const std::bitset<65536>& inner_pairs() {
  static const std::bitset<65536> pairs = [] {
    std::bitset<65536> all;
    for (unsigned shift = 0; shift < 8; ++shift) {
      for (const std::uint64_t mark : {block_mark, end_mark}) all.set((mark >> (24 + shift)) & 0xFFFFU);
    }
    return all;
  }();
  return pairs;
}

}  // namespace

Bunzip::Bunzip(std::string name, std::function<bool(std::string&)> read, int threads)
    : name_(std::move(name)), read_(std::move(read)), threads_(threads) {}

void Bunzip::fail(const char* reason) const {
  throw InputError(fmt::format("cannot read {}: {}\nThe file is cut short or damaged.", name_, reason));
}

bool Bunzip::has_bits(Index end) {
  while (8 * (input_start_ + std::ssize(input_)) < end) {
    if (!read_(input_)) return false;
  }
  return true;
}

std::uint64_t Bunzip::bits(Index first, int count) const {
  const Index last_byte = ceil_div(first + count, Index{8});
  std::uint64_t value = 0;
  for (Index byte = first / 8; byte < last_byte; ++byte)
    value = value << 8U | static_cast<unsigned char>(input_[byte - input_start_]);
  return (value >> (8 * last_byte - first - count)) & ((std::uint64_t{1} << count) - 1);
}

std::optional<Index> Bunzip::next_mark(Index from) {
  const std::bitset<65536>& pairs = inner_pairs();
  // A checksum follows every mark.
  for (Index bit = from / 8 * 8; bit < from + longest_block_bits && has_bits(bit + 80); bit += 8) {
    if (!pairs[bits(bit + 8, 16)]) continue;
    for (Index first = std::max(bit, from); first < bit + 8; ++first) {
      if (bits(first, 48) == block_mark || bits(first, 48) == end_mark) return first;
    }
  }
  return std::nullopt;
}

/// Returns why it could not go on, if it could not.
const char* Bunzip::find_pieces(std::vector<Piece>& pieces) {
  constexpr const char* cut_short = "its bzip2 data ends too early";
  for (int blocks = 0; blocks < (threads_ == 1 ? 1 : 3 * threads_) && pieces.size() < 1024;) {
    if (!in_stream_) {
      if (!has_bits(next_bit_ + 1)) return nullptr;
      if (!has_bits(next_bit_ + 32) || bits(next_bit_, 24) != 0x425A68)
        return "other bytes follow its compressed data";
      next_bit_ += 32;
      in_stream_ = true;
    }
    if (!has_bits(next_bit_ + 80)) return cut_short;
    const std::uint64_t mark = bits(next_bit_, 48);
    if (mark != block_mark && mark != end_mark) return "its bzip2 data is not valid";
    const std::optional<Index> end =
        mark == end_mark ? round_up(next_bit_ + 80, Index{8}) : next_mark(next_bit_ + 80);
    if (!end) return cut_short;
    pieces.push_back(
        {next_bit_, *end, static_cast<std::uint32_t>(bits(next_bit_ + 48, 32)), mark == end_mark});
    in_stream_ = mark == block_mark;
    blocks += in_stream_ ? 1 : 0;
    next_bit_ = *end;
  }
  return nullptr;
}

std::optional<std::string> Bunzip::decode(const Piece& piece) const {
  std::string stream = "BZh9";
  Index bit = piece.first_bit;
  for (; bit + 8 <= piece.last_bit; bit += 8) stream += static_cast<char>(bits(bit, 8));
  auto spare = static_cast<int>(piece.last_bit - bit);
  std::uint64_t held = bits(bit, spare);
  for (const auto& [value, count] : {std::pair{end_mark, 48}, {piece.checksum, 32}, {0, 7}}) {
    held = held << count | value;
    for (spare += count; spare >= 8; spare -= 8) stream += static_cast<char>(held >> (spare - 8));
  }

  bz_stream state{};
  if (BZ2_bzDecompressInit(&state, 0, 0) != BZ_OK) throw std::bad_alloc();
  const std::unique_ptr<bz_stream, int (*)(bz_stream*)> owner(&state, BZ2_bzDecompressEnd);
  state.next_in = stream.data();
  state.avail_in = stream.size();
  std::string text;
  int status = BZ_OK;
  while (status == BZ_OK && state.avail_out == 0) {
    state.avail_out = 1U << 20U;
    text.resize(text.size() + state.avail_out);
    state.next_out = text.data() + text.size() - state.avail_out;
    status = BZ2_bzDecompress(&state);
  }
  if (status != BZ_STREAM_END || state.avail_in > 0) return std::nullopt;
  text.resize(text.size() - state.avail_out);
  return text;
}

void Bunzip::decode_some() {
  input_.erase(0, next_bit_ / 8 - input_start_);
  input_start_ = next_bit_ / 8;
  std::vector<Piece> pieces;
  const char* obstacle = find_pieces(pieces);
  if (pieces.empty() && obstacle != nullptr) fail(obstacle);
  parallel_for(threads_, std::ssize(pieces), 1, [&](Index k, Index /*last*/, int /*thread*/) {
    pieces[k].text = pieces[k].ends_stream ? std::string() : decode(pieces[k]);
  });
  for (Piece& piece : pieces) {
    // A block's own bits may happen to spell a mark. It then runs on to a later one.
    const bool was_cut = !piece.text;
    for (int tries = 0; !piece.text; ++tries) {
      const std::optional<Index> end = tries < 4 ? next_mark(piece.last_bit + 1) : std::nullopt;
      if (!end) fail("a bzip2 block is not valid");
      next_bit_ = piece.last_bit = *end;
      in_stream_ = true;
      piece.text = decode(piece);
    }
    decoded_.push_back(std::move(piece));
    if (was_cut) return;
  }
}

bool Bunzip::append_to(std::string& bytes) {
  if (decoded_.empty()) decode_some();
  if (decoded_.empty()) return false;
  const Piece piece = std::move(decoded_.front());
  decoded_.pop_front();
  if (piece.ends_stream) {
    if (std::exchange(checksum_, 0) != piece.checksum) fail("a bzip2 checksum is wrong");
    return true;
  }
  recent_.push_back({delivered_, piece.first_bit, checksum_});
  if (recent_.size() > 64) recent_.pop_front();
  checksum_ = std::rotl(checksum_, 1) ^ piece.checksum;
  delivered_ += std::ssize(*piece.text);
  bytes += *piece.text;
  return true;
}

SeekPoint Bunzip::point_before(Index byte) const {
  SeekPoint latest;
  for (const SeekPoint& point : recent_) {
    if (point.byte <= byte) latest = point;
  }
  return latest;
}

void Bunzip::jump(const SeekPoint& point) {
  input_.clear();
  decoded_.clear();
  recent_.clear();
  input_start_ = point.bit / 8;
  next_bit_ = point.bit;
  in_stream_ = true;
  delivered_ = point.byte;
  checksum_ = static_cast<std::uint32_t>(point.checksum);
}

}  // namespace infogeo
