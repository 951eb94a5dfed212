#include "engine/runtime/runtime.hpp"

#include <algorithm>
#include <cstdio>

#include "engine/io/errors.hpp"
#include "engine/runtime/environment.hpp"
#include "engine/runtime/placement.hpp"
#include "engine/runtime/slurm.hpp"
#include "kernels/cpu_device.hpp"
#include "kernels/cuda_module.hpp"

namespace infogeo {

Runtime::Runtime(const Ranks& ranks, RuntimeSettings settings, Stopwatch since_start)
    : ranks_(ranks),
      settings_(std::move(settings)),
      since_start_(since_start),
      threads_(static_cast<int>(settings_.threads.value_or(cpus_of_this_rank(ranks)))) {}

Runtime::Runtime(const Ranks& ranks, Device& device, Index seed)
    : ranks_(ranks),
      settings_{.seed = seed, .quiet = true},
      threads_(1),
      device_(&device),
      gpu_(device.is_host() ? nullptr : static_cast<Gpu*>(&device)) {}

Runtime::Runtime(const Ranks& ranks, const Runtime& whole, Index seed)
    : ranks_(ranks),
      settings_(whole.settings_),
      since_start_(whole.since_start_),
      threads_(whole.threads_),
      device_(whole.device_),
      gpu_(whole.gpu_),
      ranks_on_gpu_(whole.ranks_on_gpu_) {
  settings_.seed = seed;
  settings_.quiet = true;
}

bool Runtime::reuse_for(const RuntimeSettings& settings) {
  const auto place = [](const RuntimeSettings& of) {
    return std::tie(of.device, of.threads, of.collective, of.gpu);
  };
  if (ranks_.sum(place(settings) == place(settings_) ? 0 : 1) > 0) return false;
  settings_ = settings;
  since_start_ = {};
  has_host_work_ = false;
  if (gpu_ != nullptr) launches_before_ = gpu_->launches();
  return true;
}

Device& Runtime::device() {
  if (device_ != nullptr) return *device_;
  if (settings_.device != DeviceChoice::cpu) open_gpu();
  if (!opened_) {
    if (settings_.device == DeviceChoice::cuda) {
      throw input_error("{} has no GPU to use: {}\nRun on a GPU node, or use {}.", key("device", "cuda"),
                        why_no_gpu_, key("device", "cpu"));
    }
    if (settings_.device == DeviceChoice::automatic && ranks_.sum(slurm_allocated_a_gpu() ? 1 : 0) > 0) {
      throw Error(fmt::format("Slurm allocated a GPU that cannot be used: {}\nTo go without it, use {}.",
                              why_no_gpu_, key("device", "cpu")));
    }
    opened_ = cpu::open_device(threads_, simd_level());
  }
  device_ = opened_.get();
  note(fmt::format("using {}, {} rank{} x {} thread{}{}", device_->name(), ranks_.size(),
                   ranks_.size() == 1 ? "" : "s", threads_, threads_ == 1 ? "" : "s",
                   why_no_gpu_.empty() ? "" : "; no GPU: " + why_no_gpu_));
  return *device_;
}

Gpu* Runtime::gpu() {
  device();
  return gpu_;
}

std::string Runtime::computing_device() const {
  if (gpu_ == nullptr) return "cpu";  // then no rank has one
  const bool has_launched = ranks_.sum(gpu_->launches() - launches_before_) > 0;
  return ranks_.sum(has_host_work_ ? 1 : 0) == 0 && has_launched ? gpu_->kind() : "cpu";
}

Index Runtime::free_gpu_bytes() { return gpu() != nullptr ? gpu_->free_bytes() / ranks_on_gpu_ : 0; }

const Collective& Runtime::collective() {
  if (collective_) return *collective_;
  collective_.emplace(ranks_, device(), gpu(), settings_.collective);
  if (const std::string& why_not = collective_->why_not_nccl(); !why_not.empty()) {
    note(fmt::format("collective: {}; no NCCL: {}", collective_->method(),
                     why_not.substr(0, why_not.find('\n'))));
  } else if (gpu_ != nullptr && collective_->method() != SumMethod::none) {
    note(fmt::format("collective: {}", collective_->method()));
  }
  return *collective_;
}

Phases& Runtime::phases() { return phases_ ? *phases_ : phases_.emplace(device().timeline()); }

/// Opens one on every rank or on none.
void Runtime::open_gpu() {
  try {
    std::unique_ptr<Gpu> opened = open_this_ranks_gpu(ranks_, settings_.gpu);
    gpu_ = opened.get();
    launches_before_ = gpu_->launches();
    opened_ = std::move(opened);
  } catch (const Error& error) {
    why_no_gpu_ = error.what();
    return;
  }
  ranks_on_gpu_ = std::ranges::count(ranks_.from_each(gpu_->card().uuid), gpu_->card().uuid);
  const auto model = static_cast<std::int64_t>(std::hash<std::string>()(gpu_->card().model));
  if (const auto rank = ranks_.first_to_differ(model)) {
    warn(fmt::format("rank {} has another kind of GPU than rank 0, so the last bits may depend on the split",
                     *rank));
  }
}

/// SIMD levels round differently, so all ranks take the best that they all have.
std::string Runtime::simd_level() const {
  const std::vector<std::string> levels = cpu::simd_levels();
  const std::int64_t common = std::ranges::min(ranks_.from_each(std::ssize(levels)));
  std::string level = environment("INFOGEO_SIMD").value_or(levels[levels.size() - common]);
  ranks_.broadcast(level);  // a launcher may not pass the variable on
  return level;
}

void Runtime::note(const std::string& text) const {
  if (speaks()) std::fputs(fmt::format("infogeo: {}\n", worded(text)).c_str(), stderr);
}

void Runtime::warn(const std::string& text) const {
  if (!ranks_.is_root()) return;
  if (settings_.on_warning) return settings_.on_warning(text);
  std::fputs(fmt::format("infogeo: warning: {}\n", worded(text)).c_str(), stderr);
}

}  // namespace infogeo
