// A result as .npy files, one for each part.

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <deque>

#include "engine/io/array/detail/result_formats.hpp"
#include "engine/io/array/detail/stored_array.hpp"
#include "engine/io/write_behind.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::arrays {

std::string npy_preamble(const std::string& type, const Shape& shape) {
  static_assert(std::endian::native == std::endian::little);
  std::string text = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}", type,
                                 fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  text.resize(ceil_div(std::ssize(text) + 11, Index{64}) * 64 - 11, ' ');
  text += '\n';
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(text.size() % 256) +
         static_cast<char>(text.size() / 256) + text;
}

namespace {

/// Each in UTF-32 and of one length, after an empty one.
std::vector<std::u32string> padded_texts(const std::vector<std::string>& texts) {
  std::vector<std::u32string> padded(1);
  std::size_t longest = 1;
  for (const std::string& text : texts) {
    const icu::UnicodeString wide = icu::UnicodeString::fromUTF8(text);
    std::u32string& units = padded.emplace_back();
    for (int i = 0; i < wide.length(); i = wide.moveIndex32(i, 1))
      units += static_cast<char32_t>(wide.char32At(i));
    longest = std::max(longest, units.size());
  }
  for (std::u32string& units : padded) units.resize(longest);
  return padded;
}

class NpyFile {
 public:
  NpyFile(const Sink& settings, const Inputs& inputs, const ResultPart& part, const Shape& shape)
      : part_(part),
        texts_(padded_texts(part.texts)),
        output_(settings, inputs),
        file_(open(output_.draft().c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)),
        behind_(output_) {
    const bool real = part.element == Element::float32 || part.element == Element::float64;
    const std::string type = part.texts.empty() ? fmt::format("{}{}", real ? 'f' : 'i', value_bytes(part))
                                                : fmt::format("U{}", texts_[0].size());
    bytes_ = product(shape) * value_bytes(part) * std::ssize(texts_[0]);
    put(std::as_bytes(std::span<const char>(npy_preamble(type, shape))));
  }

  const OutputFile& output() const { return output_; }
  Index bytes() const { return bytes_; }

  void write(std::span<const std::byte> bytes) {
    if (part_.texts.empty()) return put(bytes);
    std::u32string units;
    for (const std::int32_t place : text_places(part_, bytes)) units += texts_[place + 1];
    put(std::as_bytes(std::span(units)));
  }

 private:
  void put(std::span<const std::byte> bytes) {
    constexpr std::size_t piece = 1U << 22U;  // so that the disk starts before a large block ends
    while (!bytes.empty()) {
      const ssize_t done = pwrite(file_.get(), bytes.data(), std::min(bytes.size(), piece), written_);
      if (done < 0 && errno == EINTR) continue;
      if (done < 0) throw Error(fmt::format("cannot write {}: {}", output_.name(), std::strerror(errno)));
      bytes = bytes.subspan(done);
      written_ += done;
      behind_.note(done);
    }
  }

  const ResultPart& part_;
  std::vector<std::u32string> texts_;
  OutputFile output_;
  Descriptor file_;
  WriteBehind behind_;
  Index bytes_ = 0;
  Index written_ = 0;
};

class NpyResult final : public PartWriter {
 public:
  NpyResult(const Sink& settings, const Inputs& inputs, ResultLayout given) : PartWriter(std::move(given)) {
    Index bytes = 0;
    std::vector<std::string> names;
    for (const ResultPart& part : layout().parts) {
      names.push_back(part.name);
      const Sink own = files_.empty() ? settings : output_beside(settings, part.name);
      bytes += files_.emplace_back(own, inputs, part, whole_shape(part)).bytes();
    }
    stale_ = stale_side_files(settings, inputs, names);
    files_[0].output().require_space(bytes);
  }

 private:
  void write(std::size_t part, std::span<const std::byte> bytes) override { files_[part].write(bytes); }
  void publish() override {
    for (const std::string& path : stale_) std::filesystem::remove(path);
    for (auto part = files_.size(); part-- > 0;) files_[part].output().publish();
  }

  std::deque<NpyFile> files_;
  std::vector<std::string> stale_;
};

}  // namespace

std::unique_ptr<ResultWriter> open_npy_result(const Sink& output, const Inputs& inputs, ResultLayout layout) {
  return std::make_unique<NpyResult>(output, inputs, std::move(layout));
}

}  // namespace infogeo::arrays
