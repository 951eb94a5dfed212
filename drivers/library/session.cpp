#include "infogeo/session.hpp"

#include "drivers/commands/command.hpp"
#include "drivers/library/call.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/spelling.hpp"
#include "engine/runtime/signals.hpp"

namespace infogeo {
namespace {

using drivers::Command;
using library::Call;
using library::EngineTurn;
using library::SessionState;

Command find_command(const std::string& name) {
  for (Command& command : drivers::all_commands()) {
    if (command.name == name) return std::move(command);
  }
  throw input_error("unknown command '{}'\nDid you mean '{}'?", name, nearest(name, command_names()));
}

/// Where the command keeps a callback of this type.
template <class Callback>
Callback& place_of(const Command& command, const char* noun) {
  SettingList list;
  command.declare(list);
  auto* place = list.accepted<Callback>();
  if (place == nullptr) throw input_error("'{}' takes no {}", command.name, noun);
  return *place;
}

Result run_call(const Command& command, Call& call, SessionState& session) {
  drivers::Report report;
  call.run([&] { report = drivers::run_on(command, call.common(), *call.runtime()); });
  if (!call.ranks().is_root()) report.warnings.clear();
  Result result = call.deliver({drivers::json_text(report.json), report.status, report.warnings});
  session.put_back(call.runtime());
  return result;
}

/// The caller's function may change this thread's GPU.
void hold_gpu(Call& call, EngineTurn& turn) {
  if (call.common().device == DeviceChoice::cpu) return;
  call.run([&] { call.runtime()->device(); });
  turn.use_gpu_of(*call.runtime());
}

/// A call during which the engine calls the program back. What a callback throws comes out of `run`.
class CallWithCallbacks {
 public:
  explicit CallWithCallbacks(SessionState& session) : session_(session), question_(session.wants_to_stop) {}

  template <class Answer, class Question>
  std::function<Answer(Question)> guarded(const std::function<Answer(Question)>& callback) {
    if (!callback) return {};
    return [this, &callback](Question question) {
      Answer answer;
      ++session_.objectives_running;
      try {
        turn_.pause_for([&] { answer = callback(question); });
      } catch (...) {
        thrown_ = std::current_exception();
      }
      --session_.objectives_running;
      if (thrown_) throw Error("the function threw an exception");  // which the other ranks can be told
      return answer;
    };
  }

  Result run(const Command& command, const Options& options) {
    Call call(session_, command.name, command.declare, options, turn_);
    hold_gpu(call, turn_);
    try {
      return run_call(command, call, session_);
    } catch (const Error&) {
      std::rethrow_exception(thrown_ ? thrown_ : std::current_exception());
    }
  }

 private:
  SessionState& session_;
  EngineTurn turn_;
  StopQuestion question_;
  std::exception_ptr thrown_;
};

template <class T>
T json_value(const Result& result, const std::string& key, const char* kind) {
  try {
    drivers::Json value = drivers::Json::parse(result.json).at(key);
    if (value.is_null()) value = NAN;
    if (value.is_boolean()) value = value.get<bool>() ? 1 : 0;
    for (drivers::Json& each : value) {
      if (each.is_null()) each = NAN;
    }
    return value.get<T>();
  } catch (const drivers::Json::exception&) {
    throw input_error("the result has no {} '{}'", kind, key);
  }
}

}  // namespace

double Result::number(const std::string& key) const { return json_value<double>(*this, key, "number"); }
std::vector<double> Result::numbers(const std::string& key) const {
  return json_value<std::vector<double>>(*this, key, "list of numbers");
}
std::string Result::text(const std::string& key) const { return json_value<std::string>(*this, key, "text"); }

Session::Session() : state_(std::make_shared<SessionState>(Ranks::callers_world())) {}
Session::Session(int communicator) : state_(std::make_shared<SessionState>(communicator)) {}
Session::Session(Alone /*alone*/) : state_(std::make_shared<SessionState>(std::nullopt)) {}

Session::~Session() { close(); }
void Session::close() { state_->close(); }

void Session::fail(const std::string& message) {
  if (const Ranks& ranks = state_->all_ranks(); ranks.can_communicate())
    ranks.end_job_unless_all_failed(message, 1);
}

int Session::rank() const { return state_->all_ranks().rank(); }
int Session::size() const { return state_->all_ranks().size(); }

std::string Session::broadcast(std::string text) {
  const EngineTurn turn;
  SessionState::agree_on("broadcast", state_->ranks());
  state_->ranks().broadcast(text);
  return text;
}

void Session::stop_when(std::function<bool()> wanted) { state_->wants_to_stop = std::move(wanted); }

Result Session::run(const std::string& command, const Options& options) {
  const Command found = find_command(command);
  EngineTurn turn;
  const StopQuestion question(state_->wants_to_stop);
  Call call(*state_, command, found.declare, options, turn);
  return run_call(found, call, *state_);
}

Result Session::run(const std::string& command, const Options& options, const Function& function) {
  const Command found = find_command(command);
  auto& place = place_of<geometry::UserFunction>(found, "function");
  CallWithCallbacks call(*state_);
  place = call.guarded(function);
  return call.run(found, options);
}

Result Session::play(const std::string& command, const Options& options, const Environment& environment) {
  const Command found = find_command(command);
  auto& place = place_of<std::optional<Environment>>(found, "environment");
  CallWithCallbacks call(*state_);
  Environment& guarded = place.emplace(environment);
  guarded.reset = call.guarded(environment.reset);
  guarded.step = call.guarded(environment.step);
  return call.run(found, options);
}

// An exception becomes a vote to stop, so that all ranks end in step and the checkpoint is written.
Result Session::minimize(const BatchObjective& objective, const Options& options) {
  EngineTurn turn;
  StopQuestion question(state_->wants_to_stop);
  std::exception_ptr thrown;
  const Command command = drivers::reading_tables(
      drivers::nes_minimize_command([&](const evolution::Candidates& candidates, double* values) {
        const auto count = static_cast<std::size_t>(candidates.points.extents[0]);
        ++state_->objectives_running;
        try {
          turn.pause_for([&] {
            objective({candidates.points.data, count * candidates.points.extents[1]}, {values, count});
          });
        } catch (...) {
          thrown = std::current_exception();
          question.is_heeded = true;
          question.answer_yes();
        }
        --state_->objectives_running;
        return !thrown;
      }));
  Call call(*state_, command.name, command.declare, options, turn);
  hold_gpu(call, turn);
  Result result = run_call(command, call, *state_);
  const std::vector<std::int64_t> threw = call.ranks().from_each(thrown ? 1 : 0);
  if (thrown) std::rethrow_exception(thrown);
  if (const auto rank = std::ranges::find(threw, 1); rank != threw.end())
    throw Error(fmt::format("the objective threw an exception on rank {}", rank - threw.begin()));
  return result;
}

std::vector<std::string> command_names() {
  std::vector<std::string> names;
  for (const Command& command : drivers::all_commands()) names.push_back(command.name);
  return names;
}

std::vector<OptionHelp> command_options(const std::string& command) {
  const Command found = find_command(command);
  SettingList list;
  RuntimeSettings common{.quiet = true};
  list.include(found);
  list.include(common);
  std::vector<OptionHelp> options;
  for (const Setting& setting : list.all())
    options.push_back(
        {setting.name, setting.help, setting.default_text, setting.choices, setting.is_positional()});
  return options;
}

std::string version() { return INFOGEO_VERSION; }

}  // namespace infogeo
