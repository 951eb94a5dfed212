// infogeo._core: the C++ library, call for call. _core.pyi has its types.

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>

#include "drivers/python/conversions.hpp"
#include "drivers/python/direct_calls.hpp"
#include "drivers/python/gil.hpp"
#include "infogeo/infogeo.hpp"

namespace infogeo::python {
namespace {

using Unlocked = nb::call_guard<nb::gil_scoped_release>;
using Doubles = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// The caller may keep or change it, so it is a copy.
nb::object numpy_copy(std::span<const double> values, std::vector<std::int64_t> shape) {
  const auto kept = std::make_shared<std::vector<double>>(values.begin(), values.end());
  kept->reserve(1);  // even an empty array needs an address
  Array array;
  array.shape = std::move(shape);
  array.memory = {kept, kept->data()};
  return to_python(array);
}

nb::tuple run_command(Session& session, const std::string& command, const nb::list& options) {
  const HeldOptions held(options);
  Result result;
  interruptibly([&] { result = session.run(command, held.get()); });
  return to_python(result);
}

nb::tuple run_with_function(Session& session, const std::string& command, const nb::list& options,
                            const nb::callable& function) {
  const HeldOptions held(options);
  const auto answer = [&](std::span<const double> numbers) {
    const nb::gil_scoped_acquire gil;
    const auto found = nb::cast<Doubles>(function(numpy_copy(numbers, {std::ssize(numbers)})));
    return std::vector<double>(found.data(), found.data() + found.size());
  };
  Result result;
  interruptibly([&] { result = session.run(command, held.get(), answer); });
  return to_python(result);
}

/// `given` is an infogeo._policies.Adapter.
nb::tuple play_in(Session& session, const std::string& command, const nb::list& options,
                  const nb::object& given) {
  using Numbers = std::vector<double>;
  const HeldOptions held(options);
  const auto count = [&](const char* name) { return nb::cast<std::int64_t>(given.attr(name)); };
  const Environment environment{
      count("observations"),
      count("actions"),
      nb::cast<Numbers>(given.attr("lower")),
      nb::cast<Numbers>(given.attr("upper")),
      count("horizon"),
      [&](std::uint32_t seed) {
        const nb::gil_scoped_acquire gil;
        return nb::cast<Numbers>(given.attr("reset")(seed));
      },
      [&](std::span<const double> action) {
        const nb::gil_scoped_acquire gil;
        const auto answer = nb::cast<nb::tuple>(given.attr("step")(Numbers(action.begin(), action.end())));
        return Environment::Step{nb::cast<Numbers>(answer[0]), nb::cast<double>(answer[1]),
                                 nb::cast<bool>(answer[2]), nb::cast<bool>(answer[3])};
      }};
  Result result;
  interruptibly([&] { result = session.play(command, held.get(), environment); });
  return to_python(result);
}

nb::tuple minimize_function(Session& session, const nb::callable& function, const nb::list& options) {
  const HeldOptions held(options);
  const auto objective = [&](std::span<const double> points, std::span<double> values) {
    const nb::gil_scoped_acquire gil;
    const std::int64_t count = std::ssize(values);
    const auto found = nb::cast<Doubles>(function(numpy_copy(points, {count, std::ssize(points) / count})));
    if (found.size() != values.size())
      throw InputError("the objective must give one value for each candidate");
    std::copy_n(found.data(), count, values.begin());
  };
  Result result;
  interruptibly([&] { result = session.minimize(objective, held.get()); });
  return to_python(result);
}

/// `source` is one option, whose value is a file or a path.
nb::tuple read_file(Session& session, const nb::list& source) {
  const HeldOptions held(source);
  const Option::Value& value = held.get().at(0).value;
  const auto* file = std::get_if<File>(&value);
  Result result;
  interruptibly(
      [&] { result = file != nullptr ? session.read(*file) : session.read(std::get<std::string>(value)); });
  return to_python(result);
}

/// `options` are a file or a corpus, and a path.
void save_file(Session& session, const nb::list& options, bool overwrite) {
  const HeldOptions held(options);
  const Option::Value& value = held.get().at(0).value;
  const auto& path = std::get<std::string>(held.get().at(1).value);
  const auto* file = std::get_if<File>(&value);
  interruptibly([&] {
    file != nullptr ? session.save(*file, path, overwrite)
                    : session.save(std::get<Counts>(value), path, overwrite);
  });
}

nb::tuple annotate_corpus(Session& session, const nb::list& options) {
  const HeldOptions held(options);
  Result result;
  interruptibly([&] { result = session.annotate(held.get()); });
  return to_python(result);
}

nb::object copy_array(Session& session, const AnyArray& array, std::optional<int> gpu) {
  const ArrayView view = view_of(array);
  Array copy;
  interruptibly([&] { copy = session.copy(view, gpu); });
  return to_python(copy);
}

void bind_session(nb::module_& module) {
  const auto open = [](Session* session, std::optional<int> communicator, bool alone) {
    if (communicator) {
      new (session) Session(*communicator);
    } else if (alone) {
      new (session) Session(Session::Alone());
    } else {
      new (session) Session();
    }
    session->stop_when(handler_raised);
  };
  nb::class_<Session>(module, "Session")
      .def("__init__", open, nb::arg("communicator").none(), nb::arg("alone"), Unlocked())
      .def_prop_ro("rank", &Session::rank)
      .def_prop_ro("size", &Session::size)
      .def("run", run_command)
      .def("run_with", run_with_function)
      .def("play", play_in)
      .def("minimize", minimize_function)
      .def("read", read_file)
      .def("save", save_file)
      .def("annotate", annotate_corpus)
      .def("copy", copy_array, nb::arg("array").noconvert(), nb::arg("gpu").none())
      .def("broadcast", &Session::broadcast, Unlocked())
      .def("fail", &Session::fail, Unlocked())
      .def("close", &Session::close, Unlocked());
}

void bind_optimiser(nb::module_& module) {
  const auto open = [](Optimiser* optimiser, Session& session, const nb::list& options) {
    const HeldOptions held(options);
    const nb::gil_scoped_release unlocked;
    new (optimiser) Optimiser(session, held.get());
  };
  const auto ask = [](Optimiser& optimiser) {
    std::span<const double> points;
    interruptibly([&] { points = optimiser.ask(); });
    return numpy_copy(points, {std::ssize(points) / optimiser.dimension(), optimiser.dimension()});
  };
  const auto tell = [](Optimiser& optimiser, const Doubles& values) {
    interruptibly([&] { optimiser.tell({values.data(), values.size()}); });
  };
  nb::class_<Optimiser>(module, "Optimiser")
      .def("__init__", open)
      .def("ask", ask)
      .def("tell", tell)
      .def("stop_reason", &Optimiser::stop_reason)
      .def("evaluations", &Optimiser::evaluations)
      .def("generations", &Optimiser::generations)
      .def("best_value", &Optimiser::best_value)
      .def("best_x", &Optimiser::best_x, Unlocked())
      .def("mean", &Optimiser::mean, Unlocked())
      .def("standard_deviations", &Optimiser::standard_deviations, Unlocked())
      .def("save", &Optimiser::save, Unlocked())
      .def("restore", &Optimiser::restore, Unlocked());
}

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto raise_as = [](const char* type, const Error& error) {
    constexpr std::array names = {"failure", "bad_input", "bad_setting", "unreadable", "output_exists"};
    const nb::object raised = nb::module_::import_("infogeo._errors").attr(type)(to_python(error.what()));
    raised.attr("code") = names.at(static_cast<std::size_t>(error.code()));
    if (std::string setting = error.setting(); !setting.empty()) {
      std::ranges::replace(setting, '-', '_');
      raised.attr("setting") = to_python(setting);
    }
    raised.attr("_message") = nb::bytes(error.message().data(), error.message().size());
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    raise_as("InputError", error);
  } catch (const Error& error) {
    raise_as("Error", error);
  }
}

/// `wording` takes a setting's key, its choice and its flag.
nb::str worded_by(const nb::bytes& message, const nb::callable& wording) {
  return to_python(
      worded({message.c_str(), message.size()}, [&](std::string_view name, std::string_view choice) {
        return nb::cast<std::string>(wording(to_python(std::string(name)), to_python(std::string(choice)),
                                             to_python(as_flag(name, choice))));
      }));
}

nb::list describe_options(const std::string& command) {
  nb::list options;
  for (const OptionHelp& option : command_options(command))
    options.append(
        nb::make_tuple(option.name, option.help, option.default_text, option.choices, option.is_positional));
  return options;
}

}  // namespace
}  // namespace infogeo::python

NB_MODULE(_core, module) {  // NOLINT: nanobind's macro
  using namespace infogeo::python;
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_in_python);
  bind_session(module);
  bind_optimiser(module);
  bind_direct_calls(module);
  module.def("command_names", infogeo::command_names);
  module.def("command_options", describe_options);
  module.def("begin_exit", [] { exiting_thread = std::this_thread::get_id(); });
  module.def("worded", worded_by);
  module.def("version", infogeo::version);
}
