// A finite Markov decision process, from a table with a row for each transition.

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "engine/io/array/array_reader.hpp"
#include "engine/io/checksum.hpp"
#include "engine/io/errors.hpp"
#include "engine/policies/task.hpp"
#include "kernels/core/buffer.hpp"

namespace infogeo::policies {
namespace {

const std::vector<std::string> table_headings = {"state", "action", "next_state", "probability", "reward"};
using TableRow = std::array<double, 5>;

struct Process {
  Index states = 0;
  Index actions = 0;
  std::vector<Index> firsts;
  std::vector<worlds::Table::Transition> transitions;
  std::vector<Index> starts;

  bool is_terminal(Index state) const { return firsts[state * actions] == firsts[(state + 1) * actions]; }
};

/// The table's own spellings of our headings, or none if it has no header.
std::vector<std::string> headings_to_read(const ArrayReader& table) {
  std::vector<std::string> plain = table.headings();
  for (std::string& heading : plain) {
    for (char& c : heading) c = c == ' ' || c == '-' ? '_' : static_cast<char>(std::tolower(c & 0xff));
  }
  if (plain.empty()) return {};
  for (const char* ending : {"done", "terminated", "terminal"}) {
    if (std::ranges::count(plain, ending) > 0)
      throw input_error(
          "{} has a column '{}', but a transition cannot end an episode\nRemove it, and lead those rows to a "
          "state that has none.",
          table.name(), ending);
  }
  std::vector<std::string> spellings;
  for (const std::string& wanted : table_headings) {
    if (std::ranges::count(plain, wanted) != 1)
      throw input_error("{} needs one column of numbers named {}\nIts columns of numbers are {}.",
                        table.name(), wanted, fmt::join(table.headings(), ", "));
    spellings.push_back(table.headings()[std::ranges::find(plain, wanted) - plain.begin()]);
  }
  return spellings;
}

void check_row(const TableRow& row, const ArrayReader& table, Index item) {
  const auto require = [&](bool holds, int column, const std::string& needed) {
    if (!holds)
      throw input_error("the {} of {} is {}, but it must be {}", table_headings[column],
                        table.item_name(item), row[column], needed);
  };
  for (int column = 0; column < 3; ++column) {
    const double x = row[column];
    if (x != std::floor(x) || x < 0 || x >= widest_space)
      require(false, column, fmt::format("a whole number from 0 to {}", widest_space - 1));
  }
  require(row[3] >= 0 && row[3] <= 1, 3, "from 0 to 1");
  require(std::abs(row[4]) <= 1e100, 4, "finite, and at most 1e100 in size");
}

/// The rows are sorted, so that their order does not matter.
std::vector<TableRow> read_transitions(const Source& source) {
  ArrayForm form{.item_rank = 1};
  form.columns = headings_to_read(ArrayReader(source, form));
  const ArrayReader table(source, form);
  if (table.item_size() != std::ssize(table_headings) || table.items() == 0)
    throw input_error("{} has {} rows of {} numbers\nGive a row for each transition: {}.", table.name(),
                      table.items(), table.item_size(), fmt::join(table_headings, ", "));
  std::vector<TableRow> rows;
  for (Index first = 0; first < table.items(); first += 4096) {
    std::vector<double> values(std::min<Index>(4096, table.items() - first) * table.item_size());
    table.read(first, std::ssize(values) / table.item_size(), values.data());
    for (auto value = values.begin(); value != values.end(); value += table.item_size()) {
      std::copy_n(value, table.item_size(), rows.emplace_back().begin());
      check_row(rows.back(), table, std::ssize(rows) - 1);
    }
  }
  std::ranges::sort(rows);
  return rows;
}

void normalise(Process& process, Index state, Index action, const std::string& name) {
  const Index pair = state * process.actions + action;
  const std::span choices(process.transitions.begin() + process.firsts[pair],
                          process.transitions.begin() + process.firsts[pair + 1]);
  double sum = 0;
  for (auto& choice : choices) choice.cumulative = sum += choice.cumulative;
  if (std::abs(sum - 1) > 2e-3)  // thirds may be written as 0.333
    throw input_error(
        "in {}, the probabilities of state {} and action {} add up to {:g}, not 1\nStates and actions count "
        "from 0. A state has transitions for every action, or none if it is terminal.",
        name, state, action, sum);
  for (auto& choice : choices) choice.cumulative /= sum;
}

Process process_of(const std::vector<TableRow>& rows, const TaskSettings& settings) {
  Process process;
  for (const auto& [state, action, next, probability, reward] : rows) {
    process.states = std::max(process.states, static_cast<Index>(std::max(state, next)) + 1);
    process.actions = std::max(process.actions, static_cast<Index>(action) + 1);
  }
  process.firsts.resize(process.states * process.actions + 1);
  for (const auto& [state, action, next, probability, reward] : rows) {
    ++process.firsts[static_cast<Index>(state) * process.actions + static_cast<Index>(action) + 1];
    process.transitions.push_back({probability, reward, static_cast<Index>(next)});
  }
  std::partial_sum(process.firsts.begin(), process.firsts.end(), process.firsts.begin());
  for (Index state = 0; state < process.states; ++state) {
    if (process.is_terminal(state)) continue;
    for (Index action = 0; action < process.actions; ++action)
      normalise(process, state, action, settings.env.label());
    if (settings.start_state.value_or(state) == state) process.starts.push_back(state);
  }
  if (process.actions < 2)
    throw input_error("{} has only one action, so there is nothing to choose", settings.env);
  if (process.starts.empty())
    throw input_error("{} {} has no transitions in {}", key("start-state"), *settings.start_state,
                      settings.env);
  return process;
}

class TableTask final : public Task {
 public:
  TableTask(const Process& process, Device& device)
      : kernels_(device.policies()),
        firsts_(device, process.firsts),
        transitions_(device, process.transitions),
        starts_(device, process.starts) {
    spaces = {process.states, process.actions};
  }

  bool on_device() const override { return true; }
  void play(const Rollout& rollout) override {
    kernels_.play(rollout, worlds::Table{spaces.outputs, firsts_.view().data, transitions_.view().data,
                                         starts_.view()});
  }

 private:
  PolicyKernels& kernels_;
  Buffer<Index> firsts_;
  Buffer<worlds::Table::Transition> transitions_;
  Buffer<Index> starts_;
};

}  // namespace

std::unique_ptr<Task> open_table(const TaskSettings& settings, Device& device) {
  const std::vector<TableRow> rows = read_transitions(settings.env);
  auto task = std::make_unique<TableTask>(process_of(rows, settings), device);
  task->identity = fmt::format(
      "table {:08x}", crc_of({reinterpret_cast<const char*>(rows.data()), rows.size() * sizeof(TableRow)}));
  return task;
}

}  // namespace infogeo::policies
