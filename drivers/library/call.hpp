#pragma once

#include <functional>
#include <map>
#include <string>

#include "drivers/library/session_state.hpp"
#include "engine/io/source.hpp"
#include "infogeo/session.hpp"

namespace infogeo::library {

/// One call from its options to its outputs. All is collective.
class Call {
 public:
  /// Sets what `declare` lists, and opens the runtime.
  Call(SessionState& session, const std::string& name, const std::function<void(SettingList&)>& declare,
       const Options& options, EngineTurn& turn);

  const Ranks& ranks() const { return ranks_; }
  const RuntimeSettings& common() const { return common_; }
  const std::shared_ptr<Runtime>& runtime() const { return runtime_; }

  /// If `work` throws, that comes out on every rank, or else the job ends.
  void run(const std::function<void()>& work);
  /// Completes the root's result with the outputs and warnings, and gives every rank a copy.
  Result deliver(Result result);

 private:
  std::string apply(const Option& option, const SettingList& list);
  const Setting& setting_named(const std::string& name, const SettingList& list) const;
  std::string apply_all(const Options& options, const SettingList& list);
  void hand_gpu_to_memory();

  const Ranks& ranks_;
  std::string name_;
  RuntimeSettings common_{.quiet = true};
  std::shared_ptr<std::vector<std::string>> warnings_ = std::make_shared<std::vector<std::string>>();
  std::vector<std::shared_ptr<MemoryArray>> on_gpu_;
  std::map<std::string, std::shared_ptr<MemoryOutput>> outputs_;
  std::shared_ptr<Runtime> runtime_;
  std::shared_ptr<Device> gpu_;  // if arrays were given from it
};

/// Throws if the view makes no sense. Its `gpu` is left for the caller to set.
MemoryArray memory_of(const ArrayView& view, const std::string& label);
MemoryCounts memory_of(const Counts& counts);

/// Uninitialised, on the host if `gpu` is null.
Array new_array(ValueType type, std::vector<std::int64_t> shape, const std::shared_ptr<Device>& gpu = {});

}  // namespace infogeo::library
