#pragma once

#include <array>
#include <functional>
#include <map>

#include "engine/data/feed.hpp"
#include "engine/io/array/result_writer.hpp"

namespace infogeo {

/// A result that all ranks compute and the root writes, in the background. Its calls are collective, but for
/// `stage`.
class ResultStream {
 public:
  /// Writes nothing if the output has no path. Work that stays on the host opens no device.
  ResultStream(Runtime& runtime, const Sink& output, const std::vector<Source>& inputs, ResultLayout layout,
               bool stays_on_host = false);

  /// Deals out `items` in batches, and writes in order what `compute` stages for each. It makes no collective
  /// call.
  void for_batches(const std::string& activity, Index items, Index batch,
                   const std::function<void(BatchRanges)>& compute);

  /// Like `for_batches`, but it never shrinks the batch to give every rank a share. So the batches are the
  /// same on any number of ranks, and with them the rounding of a product. Progress counts in `unit`.
  /// Every rank calls `after_round` once each has had a turn, so that may be collective.
  void for_whole_batches(const std::string& activity, const std::string& unit, Index items, Index batch,
                         const std::function<void(BatchRanges)>& compute,
                         const std::function<void()>& after_round = {});

  /// Room for this rank's next values of a part.
  template <class T>
  std::span<T> stage(const std::string& part, Index count) {
    Device* device = stays_on_host_ ? nullptr : &runtime_.device();
    const std::span<std::byte> room =
        sides_[side_].try_emplace(part, device).first->second.mine.resize(count * sizeof(T));
    return {reinterpret_cast<T*>(room.data()), static_cast<std::size_t>(count)};
  }

  /// The device's memory for all of /result, which is then not staged. Null unless it is to stay there.
  void* result_in_place() {
    return writer_ && runtime_.ranks().size() == 1 ? writer_->hand_over_result(runtime_.device()) : nullptr;
  }

  /// Calls `use` on the root, if there is an output, to append values that the root has.
  void with_writer(const std::function<void(ResultWriter&)>& use);
  /// Appends one part so.
  template <class Values>
  void write(const std::string& part, const Values& values) {
    with_writer([&](ResultWriter& writer) { writer.append(part, values); });
  }
  /// The statuses of items that are fine but for `bad`.
  void write_status(const std::string& part, Index items, const std::vector<BadItem>& bad);

  void finish(const Attributes& attributes = {});

 private:
  struct Staged {
    explicit Staged(Device* device) : mine(device) {}

    BatchMemory<std::byte> mine;
    std::vector<std::byte> gathered;
  };

  void send();

  Runtime& runtime_;
  bool stays_on_host_;
  std::vector<std::string> parts_;
  std::unique_ptr<ResultWriter> writer_;
  std::array<std::map<std::string, Staged>, 2> sides_;  // one fills while the other is written
  int side_ = 0;
  std::future<void> writing_;
  Background background_;  // ends first
};

/// Stages the values as a part whose element is float32 or float64.
void stage_as(Element element, ResultStream& stream, const std::string& part,
              const std::vector<double>& values);

/// A layout with an item for each of `items`, and /status if bad items are skipped.
ResultLayout layout_for(const Items& items, std::vector<ResultPart> parts, const ArraySettings& settings,
                        Attributes attributes);

/// The shape of the whole of /result.
Shape result_shape(const ResultLayout& layout);

inline std::vector<Source> sources_of(const std::vector<Items>& inputs) {
  std::vector<Source> sources;
  for (const Items& items : inputs) sources.push_back(items.array().file());
  return sources;
}

/// A label for each item, of the kind that the user gave.
inline ResultPart label_part(const std::string& name, const Labels& classes) {
  if (classes.are_numbers) return {name, Element::int64};
  return {.name = name, .element = Element::int32, .texts = classes.names};
}

inline void write_labels(ResultStream& stream, const std::string& part,
                         const std::vector<std::int32_t>& codes, const Labels& classes) {
  if (!classes.are_numbers) return stream.write(part, codes);
  std::vector<std::int64_t> numbers;
  for (const std::int32_t code : codes) numbers.push_back(code < 0 ? -1 : std::stoll(classes.names[code]));
  stream.write(part, numbers);
}

}  // namespace infogeo
