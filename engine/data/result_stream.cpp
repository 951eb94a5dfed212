#include "engine/data/result_stream.hpp"

#include "engine/runtime/progress.hpp"

namespace infogeo {

ResultStream::ResultStream(Runtime& runtime, const Sink& output, const std::vector<Source>& inputs,
                           ResultLayout layout, bool stays_on_host)
    : runtime_(runtime), stays_on_host_(stays_on_host) {
  for (const ResultPart& part : layout.parts) parts_.push_back(part.name);
  if (!output.label.empty())
    runtime.ranks().on_root([&] { writer_ = ResultWriter::open(output, inputs, std::move(layout)); });
}

void ResultStream::for_batches(const std::string& activity, Index items, Index batch,
                               const std::function<void(BatchRanges)>& compute) {
  const Index share = ceil_div(items, runtime_.ranks().size());
  for_whole_batches(activity, "items", items, std::max<Index>(std::min(batch, share), 1), compute);
}

void ResultStream::for_whole_batches(const std::string& activity, const std::string& unit, Index items,
                                     Index batch, const std::function<void(BatchRanges)>& compute,
                                     const std::function<void()>& after_round) {
  const Ranks& ranks = runtime_.ranks();
  const Index round = batch * ranks.size();
  Progress progress(runtime_, activity, unit, items);
  for (Index first = 0; first < items; first += round) {
    const BatchRanges turn = BatchRanges::at(first + batch * ranks.rank(), batch, round, items);
    for (const std::string& part : parts_) stage<std::byte>(part, 0);
    ranks.on_each([&] {
      if (turn.now.size() > 0) compute(turn);
    });
    send();
    if (after_round) after_round();
    progress.update(std::min(first + round, items));
  }
}

void ResultStream::send() {
  const Ranks& ranks = runtime_.ranks();
  std::vector<std::pair<std::string, std::span<const std::byte>>> pieces;
  for (const std::string& part : parts_) {
    Staged& staged = sides_[side_].at(part);
    if (ranks.size() > 1) ranks.gather<std::byte>(staged.mine.values(), staged.gathered);
    pieces.emplace_back(part, ranks.size() > 1 ? std::span(staged.gathered) : staged.mine.values());
  }
  with_writer([&](ResultWriter& writer) {
    if (std::ranges::all_of(pieces, [](const auto& piece) { return piece.second.empty(); })) return;
    writing_ = background_.submit([&writer, pieces] {
      for (const auto& [part, bytes] : pieces) {
        if (!bytes.empty()) writer.append(part, bytes);
      }
    });
  });
  side_ = 1 - side_;
}

void ResultStream::with_writer(const std::function<void(ResultWriter&)>& use) {
  runtime_.ranks().on_root([&] {
    if (writing_.valid()) writing_.get();
    if (writer_) use(*writer_);
  });
}

void ResultStream::write_status(const std::string& part, Index items, const std::vector<BadItem>& bad) {
  with_writer([&](ResultWriter& writer) {
    constexpr Index block = Index{1} << 20;
    auto next = bad.begin();
    for (Index first = 0; first < items; first += block) {
      std::vector<Status> statuses(std::min(block, items - first));
      for (; next != bad.end() && next->item < first + block; ++next)
        statuses[next->item - first] = next->status;
      writer.append(part, statuses);
    }
  });
}

void ResultStream::finish(const Attributes& attributes) {
  with_writer([&](ResultWriter& writer) {
    writer.add_attributes(attributes);
    writer.finish();
  });
}

void stage_as(Element element, ResultStream& stream, const std::string& part,
              const std::vector<double>& values) {
  if (element == Element::float32) {
    std::ranges::copy(values, stream.stage<float>(part, std::ssize(values)).begin());
  } else {
    std::ranges::copy(values, stream.stage<double>(part, std::ssize(values)).begin());
  }
}

ResultLayout layout_for(const Items& items, std::vector<ResultPart> parts, const ArraySettings& settings,
                        Attributes attributes) {
  if (settings.skips_bad_items()) parts.push_back({"status", Element::int32});
  ResultLayout layout{items.array().batch_shape(), std::move(parts), "item", items.array().ids(),
                      std::move(attributes)};
  if (items.size() == items.array().items()) return layout;
  layout.batch_shape = {items.size()};
  layout.ids.clear();
  for (Index item = 0; item < items.size() && !items.array().ids().empty(); ++item)
    layout.ids.push_back(items.array().ids()[items.place_in_array(item)]);
  return layout;
}

Shape result_shape(const ResultLayout& layout) {
  const ResultPart& result = layout.parts.front();
  Shape shape = result.per_item ? layout.batch_shape : Shape{};
  shape.insert(shape.end(), result.shape.begin(), result.shape.end());
  return shape.empty() ? Shape{1} : shape;
}

}  // namespace infogeo
