#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>

namespace infogeo {

/// A setting's or an attribute's value.
using Value = std::variant<bool, std::int64_t, double, std::string>;
using Attributes = std::map<std::string, Value, std::less<>>;

/// The value as a user would type it; a real number keeps every digit.
std::string to_text(const Value& value);

}  // namespace infogeo
