#pragma once

#include "engine/evolution/objectives/choice.hpp"
#include "engine/evolution/objectives/infogeo_plugin.h"
#include "engine/evolution/objectives/journal.hpp"

namespace infogeo::evolution {

/// An objective in a user's shared library.
class PluginObjective final : public Objective {
 public:
  PluginObjective(const ObjectiveSettings& settings, const ObjectiveContext& context, Device& device);
  PluginObjective(const PluginObjective&) = delete;
  PluginObjective& operator=(const PluginObjective&) = delete;
  ~PluginObjective() override;

  void keep(std::unique_ptr<Journal> journal) { journal_ = std::move(journal); }

  bool on_device() const override { return on_device_; }
  bool evaluate(const Candidates& candidates, double* values) override;

 private:
  bool call(const Candidates& candidates, double* values);

  std::string path_;
  const infogeo_plugin& plugin_;
  Device& device_;
  bool on_device_;
  void* state_ = nullptr;
  std::unique_ptr<Journal> journal_;
};

}  // namespace infogeo::evolution
