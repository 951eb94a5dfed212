#include "tests/emulator/device/load_counter.hpp"

#include <cstdint>
#include <unordered_set>

#include "tests/emulator/control.hpp"
#include "tests/emulator/device/memory.hpp"
#include "tests/emulator/device/sanitizer.hpp"

namespace infogeo::emulator {
namespace {

// Never destroyed, since static destructors may still run queued kernels.
std::unordered_set<std::uintptr_t>* loaded_sectors = nullptr;
bool is_counting_loads = false;

[[maybe_unused]] void count_load(const void* address, std::size_t size) {
  constexpr std::uintptr_t sector_bytes = 32;
  if (!is_counting_loads || !in_device_address_space(address)) return;
  counters().bytes_loaded += static_cast<std::int64_t>(size);
  const auto first = reinterpret_cast<std::uintptr_t>(address);
  for (std::uintptr_t sector = first / sector_bytes; sector * sector_bytes < first + size; ++sector) {
    if (loaded_sectors->insert(sector).second) counters().sector_bytes_loaded += sector_bytes;
  }
}

}  // namespace

void forget_loaded_sectors() {
  is_counting_loads = settings().counts_loads;
  if (!is_counting_loads) return;
  if (loaded_sectors == nullptr) loaded_sectors = new std::unordered_set<std::uintptr_t>;
  loaded_sectors->clear();
}

}  // namespace infogeo::emulator

// What -fsanitize=kernel-address calls. Under AddressSanitizer these names are its own.
#ifndef INFOGEO_ADDRESS_SANITIZER
extern "C" {
void __asan_load1_noabort(void* address) { infogeo::emulator::count_load(address, 1); }
void __asan_load2_noabort(void* address) { infogeo::emulator::count_load(address, 2); }
void __asan_load4_noabort(void* address) { infogeo::emulator::count_load(address, 4); }
void __asan_load8_noabort(void* address) { infogeo::emulator::count_load(address, 8); }
void __asan_load16_noabort(void* address) { infogeo::emulator::count_load(address, 16); }
void __asan_loadN_noabort(void* address, std::size_t size) { infogeo::emulator::count_load(address, size); }
}
#endif
