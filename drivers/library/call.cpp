#include "drivers/library/call.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "engine/io/errors.hpp"
#include "engine/io/text/numbers.hpp"
#include "engine/io/text/spelling.hpp"
#include "kernels/cuda_module.hpp"

namespace infogeo::library {
namespace {

std::string hyphenated(std::string name) {
  std::ranges::replace(name, '_', '-');
  return name;
}

std::span<std::byte> bytes_of(const Array& array) {
  return {static_cast<std::byte*>(array.memory.get()),
          static_cast<std::size_t>(array.size() * array.type.bytes)};
}

[[noreturn]] void refuse_memory(const Setting& setting, const std::string& label) {
  const bool is_path = setting.is_positional() || setting.placeholder == "FILE";
  throw InputError(is_path ? fmt::format("{} must be a path, not an array", label)
                           : fmt::format("{} must be a single value, not an array", key(setting.name)),
                   ErrorCode::bad_setting);
}

std::shared_ptr<Source::Memory> take_input(const Setting& setting, const std::string& label,
                                           Source::Memory given) {
  auto memory = std::make_shared<Source::Memory>(std::move(given));
  if (!setting.take_input) refuse_memory(setting, label);
  setting.is_given = true;
  setting.take_input({label, memory});
  return memory;
}

int ordinal_of(const Device& gpu) { return dynamic_cast<const Gpu&>(gpu).card().ordinal; }

/// The root describes its result, and then sends the values. Texts need not be UTF-8, so it is not plain
/// JSON.
void copy_from_root(Result& result, const Ranks& ranks) {
  nlohmann::json outline{{"json", result.json},
                         {"status", result.status},
                         {"texts", result.texts},
                         {"arrays", nlohmann::json::object()},
                         {"files", nlohmann::json::object()}};
  for (const auto& [name, array] : result.arrays)
    outline["arrays"][name] = {array.type.kind, array.type.bytes, array.shape};
  for (const auto& [name, file] : result.files) outline["files"][name] = file.bytes.size();
  std::string message;
  nlohmann::json::to_msgpack(outline, message);
  ranks.broadcast(message);

  if (!ranks.is_root()) {
    outline = nlohmann::json::from_msgpack(message);
    result = {outline["json"], outline["status"], {}, {}, outline["texts"]};
    for (const auto& [name, form] : outline["arrays"].items())
      result.arrays[name] = new_array({form[0], form[1]}, form[2]);
    for (const auto& [name, size] : outline["files"].items()) {
      const Array room = new_array(ValueType::of<std::uint8_t>(), {size.get<std::int64_t>()});
      result.files[name] = {bytes_of(room), room.memory};
    }
  }
  for (const auto& [name, array] : result.arrays) ranks.broadcast(bytes_of(array));
  for (const auto& [name, file] : result.files)
    ranks.broadcast({const_cast<std::byte*>(file.bytes.data()), file.bytes.size()});
}

}  // namespace

MemoryArray memory_of(const ArrayView& view, const std::string& label) {
  const Index bytes = view.type.bytes;
  const bool is_known =
      bytes == 8 || bytes == 4 || bytes == 2 || (bytes == 1 && view.type.kind != ValueType::real);
  const bool has_strides = view.strides.empty() || view.strides.size() == view.shape.size();
  const Index least_extent = view.shape.empty() ? 1 : std::ranges::min(view.shape);
  if (!is_known || !has_strides || least_extent < 0 || (view.data == nullptr && least_extent > 0))
    throw input_error("the type, shape, strides or address of {} makes no array", label);
  if (!view.columns.empty() && (view.shape.empty() || std::ssize(view.columns) != view.shape.back()))
    throw input_error("{} needs a heading for each column, or none", label);

  MemoryArray given{static_cast<const std::byte*>(view.data),
                    {static_cast<arrays::NumberType::Kind>(view.type.kind), bytes},
                    view.shape,
                    view.shape,
                    nullptr,
                    view.columns};
  Index packed = 1;
  for (auto axis = view.shape.size(); axis-- > 0; packed *= view.shape[axis])
    given.strides[axis] = bytes * (view.strides.empty() ? packed : view.strides[axis]);
  return given;
}

MemoryCounts memory_of(const Counts& counts) {
  if (counts.fraction_bits < 0 || counts.fraction_bits > 60)
    throw InputError("fraction_bits must be from 0 to 60");
  return {counts.offsets, counts.words,      counts.counts,
          counts.terms,   counts.vocabulary, std::ldexp(1.0F, -counts.fraction_bits)};
}

Array new_array(ValueType type, std::vector<std::int64_t> shape, const std::shared_ptr<Device>& gpu) {
  Array array;
  array.type = type;
  array.shape = std::move(shape);
  const Index bytes = array.size() * type.bytes;
  array.memory = gpu ? allocate_on_gpu(gpu, bytes) : allocate_on_host(bytes);
  array.data = array.memory.get();
  if (gpu) array.gpu = ordinal_of(*gpu);
  return array;
}

Call::Call(SessionState& session, const std::string& name, const std::function<void(SettingList&)>& declare,
           const Options& options, EngineTurn& turn)
    : ranks_(session.ranks()), name_(name) {
  SettingList list;
  declare(list);
  list.include(common_);
  std::string settings;
  try {
    settings = apply_all(options, list);
  } catch (const InputError& error) {
    SessionState::agree_on(error.what(), ranks_);
    throw;
  }
  SessionState::agree_on(name + settings, ranks_);

  common_.on_warning = [warnings = warnings_](const std::string& text) { warnings->push_back(text); };
  run([&] {
    turn.use_gpu(common_.gpu, true);
    runtime_ = session.take_runtime(common_, ranks_);
    if (common_.gpu) hand_gpu_to_memory();
    turn.use_gpu_of(*runtime_);
  });
}

/// Returns what the ranks must agree on.
std::string Call::apply_all(const Options& options, const SettingList& list) {
  std::map<std::string, std::string> numbers;  // unlike paths, they mean the same on every node
  for (const Option& option : options) {
    const std::string text = apply(option, list);
    if (parse_number<double>(text) && option.name != "threads") numbers[hyphenated(option.name)] = text;
  }
  std::string settings;
  for (const Setting& setting : list.all()) {
    const auto is_for_it = [&](const Option& option) { return setting.answers_to(hyphenated(option.name)); };
    const bool is_given = std::ranges::any_of(options, is_for_it);
    if (setting.is_required && !is_given)
      throw InputError(fmt::format("'{}' needs {}", name_, key(setting.name)), ErrorCode::bad_setting);
    if (!is_given || setting.name == "quiet") continue;
    settings += setting.name + numbers[setting.name];
    if (setting.form == Setting::Form::flag || !setting.choices.empty())
      settings += to_text(*setting.value());
  }
  list.adopt_record();
  if (common_.gpu && common_.device == DeviceChoice::cpu)
    throw input_error("the arrays lie on a GPU, so {} cannot be cpu\nCopy them to the host first.",
                      key("device"));
  if (common_.gpu) common_.device = DeviceChoice::cuda;
  for (const auto& [name, value] : list.recorded()) settings += name + to_text(value);
  return settings + name_of(common_.device);
}

/// Returns the value's text, if it has one.
std::string Call::apply(const Option& option, const SettingList& list) {
  const Setting& setting = setting_named(option.name, list);
  const std::string label = option.label.empty() ? "<" + option.name + ">" : option.label;
  const auto give = [&]<class Kind>(const Kind& value) -> std::string {
    if constexpr (std::is_same_v<Kind, InMemory>) {
      if (setting.output == nullptr)
        throw InputError(label + " is no output, so it cannot be kept in memory", ErrorCode::bad_setting);
      setting.give({"<" + option.name + ">"});
      setting.output->memory = outputs_[option.name] = std::make_shared<MemoryOutput>();
    } else if constexpr (std::is_same_v<Kind, ArrayView>) {
      const auto memory = take_input(setting, label, memory_of(value, label));
      if (!value.gpu) return {};
      if (std::exchange(common_.gpu, value.gpu).value_or(*value.gpu) != *value.gpu)
        throw input_error("{} lies on another GPU than the arrays before it", label);
      on_gpu_.emplace_back(memory, &std::get<MemoryArray>(*memory));
    } else if constexpr (std::is_same_v<Kind, std::vector<std::string>>) {
      if (setting.joiner == 0) {
        take_input(setting, label, MemoryTexts(value));
      } else {
        setting.give(value);
      }
    } else if constexpr (std::is_same_v<Kind, Counts>) {
      take_input(setting, label, memory_of(value));
    } else if constexpr (std::is_same_v<Kind, File>) {
      take_input(setting, label, value.bytes);
    } else {
      setting.give({to_text(value)});
      return to_text(value);
    }
    return {};
  };
  return std::visit(give, option.value);
}

const Setting& Call::setting_named(const std::string& name, const SettingList& list) const {
  std::vector<std::string> names;
  for (const Setting& setting : list.all()) {
    if (setting.answers_to(hyphenated(name))) return setting;
    names.push_back(setting.name);
  }
  throw InputError(fmt::format("'{}' has no setting '{}'\nDid you mean {}?", name_, name,
                               key(nearest(hyphenated(name), names))),
                   ErrorCode::bad_setting);
}

void Call::hand_gpu_to_memory() {
  gpu_ = {runtime_, &runtime_->device()};
  for (const auto& array : on_gpu_) array->gpu = gpu_.get();
  for (const auto& [name, output] : outputs_) output->gpu = gpu_;
}

void Call::run(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    ranks_.end_job_unless_all_failed(error.what(),
                                     dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 1);
    if (gpu_) gpu_->synchronize();  // nothing may still read the caller's arrays
    throw;
  }
}

Result Call::deliver(Result result) {
  for (const auto& [option, output] : outputs_) {
    for (auto& [name, part] : output->parts) {
      Array& array = result.arrays[name];
      array.data = part.memory.get();
      array.memory = std::move(part.memory);
      array.type = {static_cast<ValueType::Kind>(part.type.kind), static_cast<int>(part.type.bytes)};
      array.shape = part.shape;
      if (part.is_on_gpu) array.gpu = common_.gpu;
      if (!part.texts.empty()) result.texts[name] = std::move(part.texts);
    }
    if (!output->file) continue;
    const std::span bytes(static_cast<const std::byte*>(output->file.get()), output->file_bytes);
    result.files[option] = {bytes, std::move(output->file)};
  }
  result.warnings.insert(result.warnings.begin(), warnings_->begin(), warnings_->end());
  result.warning_messages = result.warnings;
  for (std::string& warning : result.warnings) warning = worded(warning);
  if (ranks_.size() > 1) run([&] { copy_from_root(result, ranks_); });
  if (!gpu_) return result;

  for (auto& [name, array] : result.arrays) {
    if (array.gpu || result.texts.contains(name)) continue;
    const Array on_host = std::exchange(array, new_array(array.type, array.shape, gpu_));
    gpu_->write(array.memory.get(), on_host.data, bytes_of(on_host).size());
  }
  gpu_->synchronize();
  return result;
}

}  // namespace infogeo::library
