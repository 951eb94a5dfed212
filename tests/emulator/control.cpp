#include "tests/emulator/control.hpp"

#include <cstdlib>
#include <initializer_list>
#include <sstream>
#include <string>
#include <utility>

#include "tests/emulator/device/failure.hpp"

namespace infogeo::emulator {
namespace {

template <class T>
void read_choice(const char* variable, std::initializer_list<std::pair<std::string, T>> choices, T& setting) {
  const char* text = std::getenv(variable);
  if (text == nullptr) return;
  std::string names;
  for (const auto& [name, value] : choices) {
    if (name == text) {
      setting = value;
      return;
    }
    names += " " + name;
  }
  fail(std::string(variable) + " is '" + text + "'; it must be one of:" + names);
}

void read_count(const char* variable, int& setting) {
  constexpr long most = 64;
  const char* text = std::getenv(variable);
  if (text == nullptr) return;
  char* end = nullptr;
  const long count = std::strtol(text, &end, 10);
  if (end == text || *end != '\0' || count < 0 || count > most) {
    fail(std::string(variable) + " is '" + text + "'; it must be a count from 0 to " + std::to_string(most));
  }
  setting = static_cast<int>(count);
}

/// As in CUDA, the list ends at the first entry that names no card. Without a count of devices, the variable
/// is about the host's real GPUs.
void read_visible_cards(Settings& read) {
  const char* text = std::getenv("CUDA_VISIBLE_DEVICES");
  if (text == nullptr || std::getenv("INFOGEO_EMULATOR_DEVICES") == nullptr) return;
  std::istringstream list(text);
  for (int card = 0; list >> card && card >= 0 && card < read.devices; list.ignore())
    read.cards.push_back(card);
  read.devices = static_cast<int>(read.cards.size());
}

Settings read_environment() {
  Settings read;
  read_choice("INFOGEO_EMULATOR_ORDER",
              {{"forward", Order::forward}, {"reverse", Order::reverse}, {"shuffled", Order::shuffled}},
              read.order);
  read_choice("INFOGEO_EMULATOR_STREAMS", {{"eager", Streams::eager}, {"late", Streams::late}}, read.streams);
  read_choice("INFOGEO_EMULATOR_INTRINSICS",
              {{"perturbed", Intrinsics::perturbed}, {"exact", Intrinsics::exact}}, read.intrinsics);
  read_choice("INFOGEO_EMULATOR_DRIVER", {{"current", false}, {"old", true}}, read.has_old_driver);
  read_count("INFOGEO_EMULATOR_DEVICES", read.devices);
  read_visible_cards(read);
  return read;
}

}  // namespace

Settings& settings() {
  static Settings current = read_environment();
  return current;
}

Counters& counters() {
  static Counters totals;
  return totals;
}

}  // namespace infogeo::emulator
