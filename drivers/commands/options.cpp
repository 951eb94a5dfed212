#include "drivers/commands/options.hpp"

namespace infogeo {

void declare(SettingList& list, RuntimeSettings& common) {
  list.choice("device", common.device, "Where kernels run; auto takes a GPU if there is one").operational();
  list.choice("collective", common.collective,
              {SumMethod::automatic, SumMethod::nccl, SumMethod::mpi, SumMethod::staged},
              "How ranks sum: by NCCL, by MPI on the device's memory, or through the host's")
      .operational();
  list.integer("threads", common.threads, {1, 1024}, "Threads per rank")
      .by_default("the rank's CPUs")
      .operational();
  list.integer("seed", common.seed, {0}, "Seed of the random numbers");
  list.flag("quiet", common.quiet, "Show no progress").also('q').operational();
}

Setting& declare(SettingList& list, RunSettings& run) {
  Setting& path = list.output(run.output, "The result, which is also the checkpoint").required();
  list.flag("resume", run.resume, "Continue from the output file, or start afresh if there is none")
      .operational();
  list.integer("steps", run.steps, {0}, "Stop when this many updates are done in all")
      .by_default("no limit")
      .budget();
  list.duration("time-limit", run.time_limit, "Checkpoint and exit 75 before this much time has passed")
      .by_default("none")
      .operational();
  list.duration("checkpoint-every", run.checkpoint_every,
                "Time between checkpoints: 90s, 10m, 4h or [D-]HH:MM:SS")
      .by_default("10m")
      .operational();
  list.integer("checkpoint-steps", run.checkpoint_steps, {1}, "Also checkpoint after every N updates")
      .by_default("never")
      .operational();
  list.resumes_from([&run] {
    try {
      return std::pair(run.output.label, run.resume && !run.output.memory
                                             ? Hdf5File::open(run.output.label).attributes()
                                             : Attributes());
    } catch (const InputError&) {
      return std::pair(run.output.label, Attributes());  // there is none yet, or Run says what is wrong
    }
  });
  return path;
}

void declare(SettingList& list, ArraySettings& arrays) {
  list.batch_axis(arrays.batch_axis, "items");
  list.choice("precision", arrays.precision, "Of the arithmetic and the result");
  list.choice("on-error", arrays.on_error,
              "At a bad item: stop and name it, or do the rest and write /status");
}

void declare_table_layout(SettingList& list, TableOptions& options, Setting::Role role) {
  for (Setting* setting :
       {&list.text("encoding", options.encoding, "[FILE=]NAME", "Of text that has no byte order mark"),
        &list.flag_for_files("header", options.header,
                             "A table's first row is its header; --header=FILE for one table"),
        &list.flag_for_files(
            "no-header", options.no_header,
            "A table has no header, and its columns are 1, 2, ...; --no-header=FILE for one table"),
        &list.text("separator", options.separator, "[FILE=]MARK",
                   "Between a table's cells: a character, tab, blank or none")
             .by_default("the one that fits"),
        &list.text("skip-lines", options.skip_lines, "[FILE=]N", "Lines above a table that are no part of it")
             .by_default("its titles")})
    setting->repeatable().role = role;
}

void declare_table_columns(SettingList& list, TableOptions& options) {
  for (Setting* setting :
       {&list.text("id-column", options.id_column, "[FILE=]NAME|none", "The column that names a table's rows")
             .by_default("one that plainly does"),
        &list.text("decimal", options.decimal, "[FILE=]point|comma",
                   "A table's decimal mark; the other then marks thousands")
             .by_default("the one that is plain"),
        &list.text("columns", options.columns, "[FILE=]A,B,...",
                   "The columns of a table to use, in this order")
             .by_default("all"),
        &list.text("without", options.without, "[FILE=]A,B,...", "Columns of a table to leave out")
             .by_default("none")})
    setting->repeatable().operational();
}

}  // namespace infogeo
