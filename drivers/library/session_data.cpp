// A session's ways between memory, files and GPUs.

#include <cstring>

#include "drivers/commands/formatting.hpp"
#include "drivers/library/call.hpp"
#include "engine/corpus/corpus_writer.hpp"
#include "engine/io/byte_sink.hpp"
#include "infogeo/session.hpp"

namespace infogeo {
namespace {

Result contents_of(const Hdf5File& file) {
  Result contents{drivers::json_text(drivers::to_json(file.attributes()))};
  for (const std::string& path : file.dataset_names()) {
    if (path.starts_with("/state/")) continue;
    const Dataset dataset = file.dataset(path);
    const std::optional<Element> element = dataset.element();
    if (!element) {
      contents.texts[path.substr(1)] = dataset.read_strings();
      continue;
    }
    const arrays::NumberType type = number_type_of(*element);
    const Array array = library::new_array(
        {static_cast<ValueType::Kind>(type.kind), static_cast<int>(type.bytes)}, dataset.shape());
    dataset.read(Shape(dataset.shape().size(), 0), dataset.shape(), *element, array.memory.get());
    contents.arrays[path.substr(1)] = array;
  }
  return contents;
}

void save_on_root(const library::SessionState& session, const Sink& settings,
                  const std::function<void(const OutputFile&)>& write) {
  const library::EngineTurn turn;
  library::SessionState::agree_on("save " + settings.label, session.ranks());
  session.ranks().on_root([&] { write(OutputFile(settings, {})); });
}

}  // namespace

Result Session::read(const File& file) {  // NOLINT(readability-convert-member-functions-to-static)
  const library::EngineTurn turn;
  return contents_of(Hdf5File::open({"<file>", std::make_shared<Source::Memory>(file.bytes)}));
}

Result Session::read(const std::string& path) {  // NOLINT(readability-convert-member-functions-to-static)
  const library::EngineTurn turn;
  return contents_of(Hdf5File::open(path));
}

void Session::save(const File& file, const std::string& path, bool overwrite) {
  save_on_root(*state_, {path, overwrite}, [&](const OutputFile& output) {
    output.require_space(std::ssize(file.bytes));
    ByteSink sink(output);
    sink.write({reinterpret_cast<const char*>(file.bytes.data()), file.bytes.size()});
    sink.finish();
  });
}

void Session::save(const Counts& corpus, const std::string& path, bool overwrite) {
  save_on_root(*state_, {path, overwrite}, [&](const OutputFile& output) {
    const CorpusFile given({"<corpus>", std::make_shared<Source::Memory>(library::memory_of(corpus))});
    given.require_whole_counts();
    CorpusWriter writer(output);
    std::vector<Entry> entries;
    for_each_document(given, [&](Index /*row*/, const Document& document) {
      entries.clear();
      for (Index i = 0; i < document.size(); ++i) entries.push_back({document.words[i], document.counts[i]});
      writer.add(entries);
    });
    writer.finish(given.vocabulary(), {});
  });
}

Array Session::copy(const ArrayView& array, std::optional<int> gpu) {
  const MemoryArray given = library::memory_of(array, "<array>");
  if (!given.is_packed()) throw InputError("only an array in row-major order can be copied");
  if (array.gpu && gpu && array.gpu != gpu) throw InputError("a copy between GPUs must go through the host");
  library::EngineTurn turn;
  const Index bytes = given.reach().second;
  const std::optional<int> ordinal = gpu ? gpu : array.gpu;
  if (!ordinal) {
    Array copy = library::new_array(array.type, array.shape);
    if (bytes > 0) std::memcpy(copy.memory.get(), array.data, bytes);
    return copy;
  }
  turn.use_gpu(ordinal, true);
  const auto runtime =
      state_->take_runtime({.device = DeviceChoice::cuda, .quiet = true, .gpu = ordinal}, state_->alone());
  const std::shared_ptr<Device> device(runtime, &runtime->device());
  Array copy = library::new_array(array.type, array.shape, gpu ? device : nullptr);
  if (!gpu) {
    device->read(copy.memory.get(), array.data, bytes);
  } else if (array.gpu) {
    device->copy(copy.memory.get(), array.data, bytes);
  } else {
    device->write(copy.memory.get(), array.data, bytes);
  }
  device->synchronize();
  state_->put_back(runtime);
  return copy;
}

}  // namespace infogeo
