#pragma once

// CUDA's atomics. Threads take turns, so a plain update will do; it only has to bypass the race detector.

#include <algorithm>
#include <type_traits>

namespace infogeo::emulator {

template <class T>
#if defined(INFOGEO_EMULATOR_DETECTS_RACES) && __has_cpp_attribute(gnu::noipa)  // clang-tidy lacks it
[[gnu::no_sanitize_address, gnu::noipa]]
#endif
T exchange_unwatched(T* address, T value) {
  const T old = *address;
  *address = value;
  return old;
}

template <class T, class... Allowed>
concept OneOf = (std::is_same_v<T, Allowed> || ...);

}  // namespace infogeo::emulator

/// Blocks take turns too, so each sees all that earlier ones have stored.
inline void __threadfence() {}

template <infogeo::emulator::OneOf<int, unsigned, unsigned long long, float, double> T>
T atomicAdd(T* address, std::type_identity_t<T> value) {
  // A GPU wraps signed sums.
  using Sum = std::conditional_t<std::is_same_v<T, int>, unsigned, T>;
  return infogeo::emulator::exchange_unwatched(
      address, static_cast<T>(static_cast<Sum>(*address) + static_cast<Sum>(value)));
}

template <infogeo::emulator::OneOf<int, unsigned, long long, unsigned long long> T>
T atomicMax(T* address, std::type_identity_t<T> value) {
  return infogeo::emulator::exchange_unwatched(address, std::max(*address, value));
}

template <infogeo::emulator::OneOf<int, unsigned, long long, unsigned long long> T>
T atomicMin(T* address, std::type_identity_t<T> value) {
  return infogeo::emulator::exchange_unwatched(address, std::min(*address, value));
}

template <infogeo::emulator::OneOf<int, unsigned, long long, unsigned long long> T>
T atomicOr(T* address, std::type_identity_t<T> value) {
  return infogeo::emulator::exchange_unwatched(address, *address | value);
}
