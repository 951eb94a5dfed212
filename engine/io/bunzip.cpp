#include "engine/io/bunzip.hpp"

#include <bzlib.h>

#include <bit>
#include <bitset>
#include <utility>

#include "engine/io/errors.hpp"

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

std::uint64_t bits_in(std::string_view bytes, Index first, int count) {
  const Index last_byte = ceil_div(first + count, Index{8});
  std::uint64_t value = 0;
  for (Index byte = first / 8; byte < last_byte; ++byte)
    value = value << 8U | static_cast<unsigned char>(bytes[byte]);
  return (value >> (8 * last_byte - first - count)) & ((std::uint64_t{1} << count) - 1);
}

/// The block that lies between two bits of `bytes`; nothing if it is not valid.
std::optional<std::string> decode_block(std::string_view bytes, Index bit, Index last_bit,
                                        std::uint32_t checksum) {
  std::string stream = "BZh9";
  for (; bit + 32 <= last_bit; bit += 32) {
    const std::uint64_t word = bits_in(bytes, bit, 32);
    for (const unsigned shift : {24U, 16U, 8U, 0U}) stream += static_cast<char>(word >> shift);
  }
  int spare = 0;
  std::uint64_t held = 0;
  const auto left = static_cast<int>(last_bit - bit);
  for (const auto& [value, count] :
       {std::pair{bits_in(bytes, bit, left), left}, {end_mark, 48}, {checksum, 32}, {0, 7}}) {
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

}  // namespace

Bunzip::Bunzip(std::string name, std::function<bool(std::string&)> read, int threads)
    : name_(std::move(name)), read_(std::move(read)), texts_(threads) {}

void Bunzip::fail(const char* reason) const {
  throw input_error("cannot read {}: {}\nThe file is cut short or damaged.", name_, reason);
}

bool Bunzip::has_bits(Index end) {
  while (8 * (input_start_ + std::ssize(input_)) < end) {
    if (!read_(input_)) return false;
  }
  return true;
}

std::uint64_t Bunzip::bits(Index first, int count) const {
  return bits_in(input_, first - 8 * input_start_, count);
}

std::optional<Index> Bunzip::next_mark(Index from) {
  const std::bitset<65536>& pairs = inner_pairs();
  // A checksum follows every mark.
  for (Index byte = from / 8; 8 * byte < from + longest_block_bits && has_bits(8 * byte + 80);) {
    const auto* input = reinterpret_cast<const unsigned char*>(input_.data());
    for (const Index end = input_start_ + std::ssize(input_) - 9; byte < end; ++byte) {
      if (!pairs[input[byte - input_start_ + 1] * 256U + input[byte - input_start_ + 2]]) continue;
      for (Index first = std::max(8 * byte, from); first < 8 * byte + 8; ++first) {
        if (bits(first, 48) == block_mark || bits(first, 48) == end_mark) return first;
      }
    }
  }
  return std::nullopt;
}

/// Returns why it could not go on, if it could not.
const char* Bunzip::find_pieces() {
  constexpr const char* cut_short = "its bzip2 data ends too early";
  while (!texts_.is_full() && pieces_.size() < 1024) {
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
    pieces_.push_back(
        {next_bit_, *end, static_cast<std::uint32_t>(bits(next_bit_ + 48, 32)), mark == end_mark});
    in_stream_ = mark == block_mark;
    if (in_stream_) start_decoding(pieces_.back());
    next_bit_ = *end;
  }
  return nullptr;
}

void Bunzip::start_decoding(const Piece& block) {
  const Index first = block.first_bit / 8;
  texts_.submit([bytes = input_.substr(first - input_start_, ceil_div(block.last_bit, Index{8}) - first),
                 block, first] {
    return decode_block(bytes, block.first_bit - 8 * first, block.last_bit - 8 * first, block.checksum);
  });
}

std::string Bunzip::take_text(Piece block) {
  for (int tries = 0;; ++tries) {
    if (std::optional<std::string> text = texts_.take()) return std::move(*text);
    // A block's own bits may happen to spell a mark. It then runs on to a later one.
    const std::optional<Index> end = tries < 4 ? next_mark(block.last_bit + 1) : std::nullopt;
    if (!end) fail("a bzip2 block is not valid");
    next_bit_ = block.last_bit = *end;
    in_stream_ = true;
    pieces_.clear();
    texts_.forget();
    start_decoding(block);
  }
}

bool Bunzip::append_to(std::string& bytes) {
  const Index needed = (pieces_.empty() ? next_bit_ : pieces_.front().first_bit) / 8;
  if (2 * (needed - input_start_) > std::ssize(input_))
    input_.erase(0, needed - std::exchange(input_start_, needed));
  const char* obstacle = find_pieces();
  if (pieces_.empty() && obstacle != nullptr) fail(obstacle);
  if (pieces_.empty()) return false;
  const Piece piece = pieces_.front();
  pieces_.pop_front();
  if (piece.ends_stream) {
    if (std::exchange(checksum_, 0) != piece.checksum) fail("a bzip2 checksum is wrong");
    return true;
  }
  recent_.push_back({delivered_, piece.first_bit, checksum_});
  if (recent_.size() > 64) recent_.pop_front();
  checksum_ = std::rotl(checksum_, 1) ^ piece.checksum;
  const std::string text = take_text(piece);
  delivered_ += std::ssize(text);
  bytes += text;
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
  pieces_.clear();
  texts_.forget();
  recent_.clear();
  input_start_ = point.bit / 8;
  next_bit_ = point.bit;
  in_stream_ = true;
  delivered_ = point.byte;
  checksum_ = static_cast<std::uint32_t>(point.checksum);
}

}  // namespace infogeo
