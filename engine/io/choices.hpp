#pragma once

// A choice is an enum with a function `names_of` beside it, which gives the names that users type and files
// store, in the enumerators' order.

#include <fmt/format.h>

#include <array>
#include <optional>
#include <string_view>

namespace infogeo {

template <class Enum>
concept Choice = std::is_enum_v<Enum> && requires(Enum choice) { names_of(choice); };

template <Choice Enum>
constexpr const char* name_of(Enum choice) {
  return names_of(choice)[static_cast<std::size_t>(choice)];
}

template <Choice Enum>
constexpr std::optional<Enum> choice_named(std::string_view name) {
  const auto names = names_of(Enum());
  for (std::size_t place = 0; place < names.size(); ++place) {
    if (name == names[place]) return static_cast<Enum>(place);
  }
  return std::nullopt;
}

/// Which axis of an array counts its items.
enum class BatchAxis { first, last };
constexpr auto names_of(BatchAxis /*unused*/) { return std::array{"first", "last"}; }

/// The precision of the work, which by default is that of the input.
enum class Precision { input, f32, f64 };
constexpr auto names_of(Precision /*unused*/) { return std::array{"input", "f32", "f64"}; }

/// Whether a bad item ends the run, or gives NaN and a status.
enum class OnError { fail, nan };
constexpr auto names_of(OnError /*unused*/) { return std::array{"fail", "nan"}; }

}  // namespace infogeo

template <infogeo::Choice Enum>
struct fmt::formatter<Enum> : formatter<string_view> {
  auto format(Enum choice, format_context& context) const {
    return formatter<string_view>::format(infogeo::name_of(choice), context);
  }
};
