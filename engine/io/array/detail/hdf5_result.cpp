// A result as one HDF5 file, a dataset for each part.

#include <algorithm>
#include <cstring>
#include <optional>

#include "engine/io/array/detail/result_formats.hpp"
#include "engine/io/array/detail/stored_array.hpp"
#include "engine/io/write_behind.hpp"

namespace infogeo::arrays {
namespace {

constexpr FileFormat result_format{"infogeo-result", 1, "a result"};

/// Gathers a dataset's values into whole chunks, which then bypass HDF5's cache and filters.
class ChunkStream {
 public:
  ChunkStream(Hdf5File& file, const ResultPart& part, const Shape& shape)
      : value_bytes_(value_bytes(part)),
        chunk_(even_chunk(shape, value_bytes_)),
        dataset_(file.create_dataset("/" + part.name, part.element, shape, chunk_)),
        start_(shape.size(), 0) {
    const Index words = product(chunk_) * value_bytes_ / 4;
    words_.reserve(words + 1);  // for the checksum
    words_.resize(words);
  }

  /// Takes bytes up to the end of the chunk, and returns how many.
  Index take(std::span<const std::byte> bytes) {
    Index size = value_bytes_;
    for (std::size_t axis = 0; axis < chunk_.size(); ++axis)
      size *= std::min(chunk_[axis], dataset_.shape()[axis] - start_[axis]);
    const std::span room = std::as_writable_bytes(std::span(words_));
    const Index taken = std::min(size - filled_, std::ssize(bytes));
    std::memcpy(&room[filled_], bytes.data(), taken);
    filled_ += taken;
    if (filled_ < size) return taken;

    std::ranges::fill(room.subspan(size), std::byte{0});
    const Hdf5Turn turn;
    dataset_.write_chunk(start_, words_);
    filled_ = 0;
    for (auto axis = chunk_.size(); axis-- > 0;) {
      start_[axis] += chunk_[axis];
      if (start_[axis] < dataset_.shape()[axis]) break;
      start_[axis] = 0;
    }
    return taken;
  }

 private:
  Index value_bytes_;
  Shape chunk_;
  Dataset dataset_;
  Shape start_;
  std::vector<std::int32_t> words_;
  Index filled_ = 0;
};

class Hdf5Result final : public PartWriter {
 public:
  Hdf5Result(const Sink& settings, const Inputs& inputs, ResultLayout given)
      : PartWriter(std::move(given)), output_(settings, inputs), texts_(layout().parts.size()) {
    Index bytes = 0;
    for (const ResultPart& part : layout().parts) bytes += product(whole_shape(part)) * value_bytes(part);
    output_.require_space(bytes);

    const Hdf5Turn turn;
    Handles handles{Hdf5File::create(output_, result_format), {}};
    for (const ResultPart& part : layout().parts) {
      auto& stream = handles.streams.emplace_back();
      if (!part.texts.empty()) continue;
      stream.emplace(handles.file, part, whole_shape(part));
      if (part.per_item)
        handles.file.set_attributes({{"item_axes", std::ssize(part.shape)}}, "/" + part.name);
      if (!part.input_columns.empty())
        handles.file.write_strings("/" + part.name + "_columns", part.input_columns);
    }
    if (!layout().ids.empty()) handles.file.write_strings("/" + layout().item_name + "_ids", layout().ids);
    behind_.emplace(output_);
    open_.emplace(std::move(handles));
  }
  ~Hdf5Result() override {
    const Hdf5Turn turn;
    open_.reset();
  }

 private:
  struct Handles {
    Hdf5File file;
    std::vector<std::optional<ChunkStream>> streams;  // none for text
  };

  void write(std::size_t part, std::span<const std::byte> bytes) override {
    if (!open_->streams[part]) {
      const ResultPart& about = layout().parts[part];
      for (const std::int32_t place : text_places(about, bytes))
        texts_[part].push_back(place < 0 ? "" : about.texts[place]);
      return;
    }
    while (!bytes.empty()) {
      const Index taken = open_->streams[part]->take(bytes);
      bytes = bytes.subspan(taken);
      behind_->note(taken);
    }
  }

  void publish() override {
    {
      const Hdf5Turn turn;
      for (std::size_t part = 0; part < texts_.size(); ++part) {
        const ResultPart& about = layout().parts[part];
        if (!about.texts.empty())
          open_->file.write_strings("/" + about.name, texts_[part], whole_shape(about));
      }
      open_->file.set_attributes(layout().attributes);
      open_->file.flush();  // closing a dataset would hide a full disk
      open_->streams.clear();
      open_->file.close();
    }
    output_.publish();
  }

  OutputFile output_;
  std::vector<std::vector<std::string>> texts_;
  std::optional<WriteBehind> behind_;
  std::optional<Handles> open_;
};

}  // namespace

std::unique_ptr<ResultWriter> open_hdf5_result(const Sink& output, const Inputs& inputs,
                                               ResultLayout layout) {
  return std::make_unique<Hdf5Result>(output, inputs, std::move(layout));
}

}  // namespace infogeo::arrays
