#include "engine/corpus/shares.hpp"

#include "engine/corpus/open_input.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

/// The bytes of the inputs' files, end to end.
class InputBytes {
 public:
  explicit InputBytes(const ImportSettings& settings) : settings_(settings) {
    for (const std::string& input : settings.inputs) {
      std::error_code no_file;
      const std::uintmax_t size = std::filesystem::file_size(input, no_file);
      starts_.push_back(starts_.back() + (no_file ? 0 : static_cast<Index>(size)));
    }
  }

  Index size() const { return starts_.back(); }
  Index byte_of(const Cut& cut) const { return starts_[cut.input] + (cut.point ? cut.point->bit / 8 : 0); }

  /// Near `byte`, and beyond the cut `before`.
  Cut cut_near(Index byte, const Cut& before) {
    const Index input = std::ranges::upper_bound(starts_, byte) - starts_.begin() - 1;
    if (input == std::ssize(settings_.inputs)) return {input};
    if (const Cut inside{input, entry_after(input, byte - starts_[input])};
        inside.point && byte > starts_[input] && byte_of(inside) > byte_of(before))
      return inside;
    const bool start_is_nearer = byte - starts_[input] < starts_[input + 1] - byte;
    return {start_is_nearer && input > before.input ? input : input + 1};
  }

 private:
  std::optional<SeekPoint> entry_after(Index input, Index byte) {
    try {
      if (std::exchange(opened_input_, input) != input)
        opened_.emplace(settings_.inputs[input], settings_, 1);
    } catch (const InputError&) {
      return std::nullopt;  // it is reported when its turn comes
    }
    return opened_ ? opened_->entry_after(byte) : std::nullopt;
  }

  const ImportSettings& settings_;
  std::vector<Index> starts_{0};
  Index opened_input_ = -1;
  std::optional<OpenInput> opened_;
};

}  // namespace

std::vector<Cut> plan_wave(const ImportSettings& settings, Index input, const Bookmark& bookmark, int ranks,
                           Index most_plain_bytes) {
  const Index inputs = std::ssize(settings.inputs);
  const OpenInput first(settings.inputs[input], settings, 1);
  if (!first.format().can_pause || first.format().read_lines == nullptr) return {Cut{inputs}};

  // Each share starts its own vocabulary, so shares are large. But a stop loses the other ranks' wave.
  const Index most_bytes = first.is_compressed() ? most_plain_bytes / 4 : most_plain_bytes;
  InputBytes bytes(settings);
  Cut cut{input, bookmark.point};
  Index shares = ranks * std::max<Index>(ceil_div(bytes.size() - bytes.byte_of(cut), ranks * most_bytes), 1);
  std::vector<Cut> ends;
  for (; std::ssize(ends) < ranks && cut.input < inputs; --shares) {
    const Index start = bytes.byte_of(cut);
    cut = ends.emplace_back(bytes.cut_near(start + (bytes.size() - start) / shares, cut));
  }
  return ends;
}

}  // namespace infogeo
