#pragma once

// What the net commands share.

#include "drivers/commands/command.hpp"
#include "engine/networks/model.hpp"

namespace infogeo::drivers {

Command net_train_command();
Command net_predict_command();
Command net_fisher_command();
Command net_assemble_command();
Command net_pretrain_command();
Command net_atlas_command();

/// A trained network, and examples for it.
struct ReadingSettings {
  Source network;
  Source features;
  BatchAxis batch_axis = BatchAxis::first;
  Precision precision = Precision::input;

  void declare(SettingList& list);
};

/// Reads a network on every rank, and warns if its training is unfinished. Collective.
networks::Model open_model(const Source& source, const Runtime& runtime);

void declare_precision(SettingList& list, Precision& precision);
/// Whether to compute in floats, for inputs of this type.
bool wants_floats(Precision precision, Element input);

}  // namespace infogeo::drivers
