#include "drivers/commands/networks/commands.hpp"

#include <fmt/format.h>

#include "engine/runtime/run_loop.hpp"
#include "engine/runtime/shared_input.hpp"

namespace infogeo::drivers {

void ReadingSettings::declare(SettingList& list) {
  list.argument("network", network, "A file from net train");
  list.argument("features", features, "An ARRAY or IDX file of examples");
  list.batch_axis(batch_axis, "examples");
  declare_precision(list, precision);
}

networks::Model open_model(const Source& source, const Runtime& runtime) {
  require_same_on_all_ranks(runtime.ranks(), source);
  networks::Model model;
  runtime.ranks().on_each([&] {
    const Hdf5File file = Hdf5File::open(source, networks::network_format);
    warn_if_unfinished(file, runtime);
    model = networks::Model::read(file);
    Attributes stored = file.attributes();
    if (stored["optimizer"] == Value("contractive") && stored["stop_reason"] == Value("steps"))
      runtime.warn(
          fmt::format("{} was stopped by {}, so its last layers may be untrained", source, key("steps")));
  });
  return model;
}

void declare_precision(SettingList& list, Precision& precision) {
  list.choice("precision", precision, "Of the arithmetic and the result");
}
bool wants_floats(Precision precision, Element input) {
  return precision == Precision::input ? input == Element::float32 : precision == Precision::f32;
}

std::vector<Command> net_commands() {
  return {net_train_command(), net_predict_command(), net_fisher_command(), net_assemble_command()};
}

std::vector<Command> tangent_commands() { return {net_pretrain_command(), net_atlas_command()}; }

}  // namespace infogeo::drivers
