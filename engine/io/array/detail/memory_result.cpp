// A result that stays in the calling program's memory.

#include <cstring>

#include "engine/io/array/detail/result_formats.hpp"
#include "engine/io/array/detail/stored_array.hpp"
#include "kernels/core/device.hpp"

namespace infogeo::arrays {
namespace {

class MemoryResult final : public PartWriter {
 public:
  MemoryResult(MemoryOutput& output, ResultLayout wanted)
      : PartWriter(std::move(wanted)), output_(output), written_(layout().parts.size()) {
    for (const ResultPart& part : layout().parts) {
      Shape shape = part.per_item ? layout().batch_shape : Shape();
      shape.insert(shape.end(), part.shape.begin(), part.shape.end());
      const NumberType type = number_type_of(part.texts.empty() ? part.element : Element::int32);
      parts_.push_back({nullptr, type, std::move(shape), false, part.texts});
    }
  }

  void* hand_over_result(const Device& device) override {
    MadeArray& result = parts_.front();
    if (!device.is_host() && &device != output_.gpu.get()) return nullptr;
    result.is_on_gpu = !device.is_host();
    count_as_written(0);
    return memory_of(result);
  }

 private:
  std::byte* memory_of(MadeArray& part) const {
    const Index bytes = product(part.shape) * part.type.bytes;
    if (!part.memory)
      part.memory = part.is_on_gpu ? allocate_on_gpu(output_.gpu, bytes) : allocate_on_host(bytes);
    return static_cast<std::byte*>(part.memory.get());
  }

  void write(std::size_t part, std::span<const std::byte> bytes) override {
    std::memcpy(memory_of(parts_[part]) + written_[part], bytes.data(), bytes.size());
    written_[part] += bytes.size();
  }

  void publish() override {
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      memory_of(parts_[part]);  // even an empty one has an address
      output_.parts[layout().parts[part].name] = std::move(parts_[part]);
    }
  }

  MemoryOutput& output_;
  std::vector<MadeArray> parts_;
  std::vector<std::size_t> written_;
};

}  // namespace

std::unique_ptr<ResultWriter> open_memory_result(MemoryOutput& output, ResultLayout layout) {
  return std::make_unique<MemoryResult>(output, std::move(layout));
}

}  // namespace infogeo::arrays
