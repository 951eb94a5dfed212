#pragma once

#include <any>
#include <deque>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/io/attributes.hpp"
#include "engine/io/choices.hpp"
#include "engine/io/output_file.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {

/// One declaration serves the flag, the TOML key, the help, the file's attribute and the resume check.
struct Setting {
  enum class Form { option, flag, argument, arguments };
  enum class Role {
    result,       // shapes the result: stored, and must not change on resume
    budget,       // stored, and may grow on resume
    operational,  // where and how the work runs: free to change
  };

  std::string name;  // with hyphens, as in the flag
  std::string help;
  std::string placeholder;
  std::string default_text;
  std::string attribute;  // the name with underscores, unless `stored_as` says otherwise
  char letter = 0;
  Form form = Form::option;
  Role role = Role::result;
  bool is_required = false;
  std::function<void(std::string_view)> parse;  // throws InputError
  std::function<std::optional<Value>()> value;
  std::function<void(const Source&)> take_input;  // if it is an input
  Sink* output = nullptr;                         // if it is an output
  std::string alias;
  std::vector<std::string> choices;
  char joiner = 0;         // between the values of a flag that may be repeated
  bool is_amount = false;  // two cannot be meant together, so a script's later one overrides
  mutable bool is_given = false;

  /// Takes all that a user gave. Values add up if there is a joiner. Otherwise they must agree, unless they
  /// are amounts or say only where the work runs.
  void give(const std::vector<std::string>& values) const;

  bool is_positional() const { return form == Form::argument || form == Form::arguments; }
  bool answers_to(std::string_view word) const { return word == name || (!alias.empty() && word == alias); }

  Setting& by_default(std::string text) { return set(default_text, std::move(text)); }
  Setting& stored_as(std::string key) { return set(attribute, std::move(key)); }
  Setting& also(char short_name) { return set(letter, short_name); }
  Setting& or_named(std::string other) { return set(alias, std::move(other)); }
  Setting& repeatable(char between = '\n') { return set(joiner, between); }
  /// For a limit, of which two could be meant to hold together.
  Setting& once() { return set(is_amount, false); }
  /// Sets `has_value` once the user or a record gives it one.
  Setting& noting(bool& has_value) {
    parse = [&has_value, plain = std::move(parse)](std::string_view text) {
      plain(text);
      has_value = true;
    };
    return *this;
  }
  Setting& budget() { return set(role, Role::budget); }
  Setting& operational() { return set(role, Role::operational); }
  Setting& optional() { return set(is_required, false); }
  Setting& required() { return set(is_required, true); }

 private:
  template <class T>
  Setting& set(T& member, T to) {
    member = std::move(to);
    return *this;
  }
};

template <class T>
struct Bounds {
  T least;
  T most = std::numeric_limits<T>::max();
};

/// Binds settings to the variables that hold them. What a variable holds when it is declared is its default.
class SettingList {
 public:
  Setting& integer(const std::string& name, Index& value, Bounds<Index> bounds, const std::string& help);
  Setting& integer(const std::string& name, std::optional<Index>& value, Bounds<Index> bounds,
                   const std::string& help);
  Setting& real(const std::string& name, double& value, Bounds<double> bounds, const std::string& help);
  Setting& real(const std::string& name, std::optional<double>& value, Bounds<double> bounds,
                const std::string& help);
  Setting& duration(const std::string& name, std::optional<double>& seconds, const std::string& help);
  Setting& flag(const std::string& name, bool& value, const std::string& help);
  /// `allowed` is the choices to offer, if not all.
  template <Choice Enum>
  Setting& choice(const std::string& name, Enum& value, const std::vector<Enum>& allowed,
                  const std::string& help) {
    return choice_among(name, value, allowed, help);
  }
  template <Choice Enum>
  Setting& choice(const std::string& name, std::optional<Enum>& value, const std::vector<Enum>& allowed,
                  const std::string& help) {
    return choice_among(name, value, allowed, help);
  }
  template <class Target>
  Setting& choice(const std::string& name, Target& value, const std::string& help) {
    return choice(name, value, {}, help);
  }
  /// For choices that are known only when the program runs.
  Setting& named_choice(const std::string& name, const std::vector<std::string>& names,
                        const std::string& help, std::function<void(std::string_view)> set,
                        std::function<const char*()> get);
  /// An input that a flag names.
  Setting& input(const std::string& name, Source& source, const std::string& placeholder,
                 const std::string& help);
  /// Inputs, given by position.
  Setting& argument(const std::string& name, Source& source, const std::string& help);
  Setting& arguments(const std::string& name, std::vector<Source>& sources, const std::string& help);
  /// An output besides -o. It has no --overwrite of its own.
  Setting& output(const std::string& name, Sink& sink, const std::string& help);

  /// Adds the settings of a struct. It declares them itself, or if it is the engine's, a free function does.
  template <class Settings, class... More>
  decltype(auto) include(Settings& settings, More&&... more) {
    if constexpr (requires { settings.declare(*this, more...); }) {
      return settings.declare(*this, std::forward<More>(more)...);
    } else {
      return declare(*this, settings, std::forward<More>(more)...);
    }
  }

  /// The inputs that are declared from now on carry these options.
  void read_tables_with(std::shared_ptr<const TableOptions> options) { tables_ = std::move(options); }

  /// Says where a calling program's function or environment goes.
  template <class Callback>
  void accepts(Callback& callback) {
    callback_ = &callback;
  }
  /// Null unless the command takes one.
  template <class Callback>
  Callback* accepted() const {
    const auto* place = std::any_cast<Callback*>(&callback_);
    return place != nullptr ? *place : nullptr;
  }

  Setting& text(const std::string& name, std::string& value, const std::string& placeholder,
                const std::string& help);
  /// A flag for all of a command's files, or with =FILE for one. `files` gets a line for each use.
  Setting& flag_for_files(const std::string& name, std::string& files, const std::string& help);
  /// --batch-axis: which axis of the inputs counts the `items`.
  Setting& batch_axis(BatchAxis& axis, const std::string& items);
  /// -o and --overwrite; returns the former.
  Setting& output(Sink& output, const std::string& help);

  /// `given` becomes the name of any setting that `declare` adds, once that has a value from the user or a
  /// record.
  void noting(std::string& given, const std::function<void()>& declare);

  const std::deque<Setting>& all() const { return settings_; }

  /// The values of all but the operational settings.
  Attributes recorded() const;
  /// Takes the value of each setting that `stored` has.
  void adopt(const Attributes& stored) const;
  /// Says where a resumed run's settings are recorded. `read` gives the file and its settings, or none if the
  /// run starts afresh.
  void resumes_from(std::function<std::pair<std::string, Attributes>()> read) {
    read_record_ = std::move(read);
  }
  /// Once the user's values are given: takes the others from that record, so that they need no repeating.
  void adopt_record() const;
  /// Throws an InputError that names every setting of the result on which `stored` differs.
  void require_same(const Attributes& stored, const std::string& file) const;

 private:
  template <class T, class Target>
  Setting& add(const std::string& name, Target& target, const std::string& placeholder,
               const std::string& help, std::function<T(std::string_view)> convert);

  template <class Target, class Enum>
  Setting& choice_among(const std::string& name, Target& value, const std::vector<Enum>& allowed,
                        const std::string& help) {
    std::vector<std::string> names;
    for (const Enum choice : allowed) names.emplace_back(name_of(choice));
    if (const auto all = names_of(Enum()); allowed.empty()) names.assign(all.begin(), all.end());
    return named_choice(
        name, names, help,
        [&value](std::string_view text) { value = choice_named<Enum>(text).value_or(Enum()); },
        [&value] {
          const std::optional<Enum> chosen = value;
          return chosen ? name_of(*chosen) : "";
        });
  }

  std::any callback_;
  std::shared_ptr<const TableOptions> tables_;
  std::deque<Setting> settings_;
  std::function<std::pair<std::string, Attributes>()> read_record_;
};

/// The attributes that a settings struct's declaration gives.
template <class Settings>
Attributes recorded_settings(Settings settings) {
  SettingList list;
  list.include(settings);
  return list.recorded();
}

}  // namespace infogeo
