#include "kernels/cpu_device.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hwy/targets.h>
#include <sys/mman.h>

#include <chrono>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "kernels/core/buffer.hpp"
#include "kernels/core/error.hpp"
#include "kernels/cpu/blas_setup.hpp"
#include "kernels/cpu/ceilings.hpp"
#include "kernels/cpu/dense.hpp"
#include "kernels/cpu/evolution.hpp"
#include "kernels/cpu/matrices.hpp"
#include "kernels/cpu/networks.hpp"
#include "kernels/cpu/policies.hpp"
#include "kernels/cpu/test_functions.hpp"
#include "kernels/cpu/topics.hpp"
#include "kernels/documents.hpp"
#include "kernels/evolution.hpp"

namespace infogeo::cpu {
namespace {

std::vector<std::int64_t> targets() {
  hwy::DisableTargets(0);
  return hwy::SupportedAndGeneratedTargets();
}

/// Makes Highway dispatch to the level, and returns its name.
std::string select_simd_level(const std::string& wanted) {
  std::int64_t better = 0;
  for (const std::int64_t target : targets()) {
    if (wanted.empty() || strcasecmp(wanted.c_str(), hwy::TargetName(target)) == 0) {
      hwy::DisableTargets(better);
      return hwy::TargetName(target);
    }
    better |= target;
  }
  throw InputError(fmt::format("the SIMD level '{}' is not available on this CPU\nIt has {}.", wanted,
                               fmt::join(simd_levels(), ", ")));
}

class HostChannel final : public UploadChannel {
 public:
  explicit HostChannel(Device& device) : memory_(device) {}
  void* stage(std::size_t bytes) override { return memory_.resize(static_cast<Index>(bytes)).data; }
  const void* send() override { return memory_.view().data; }

 private:
  Buffer<std::byte> memory_;
};

class HostTimeline final : public Timeline {
 public:
  void label(const char* /*name*/) override {}
  void stamp() override { stamps_.push_back(std::chrono::steady_clock::now()); }

  std::vector<double> take_intervals() override {
    std::vector<double> seconds;
    for (std::size_t i = 1; i < stamps_.size(); ++i)
      seconds.push_back(std::chrono::duration<double>(stamps_[i] - stamps_[i - 1]).count());
    stamps_.clear();
    return seconds;
  }

 private:
  std::vector<std::chrono::steady_clock::time_point> stamps_;
};

class CpuDevice final : public Device {
 public:
  CpuDevice(int threads, const std::string& simd_level)
      : threads_(threads),
        simd_level_(select_simd_level(simd_level)),
        ceilings_(make_ceiling_kernels(threads)),
        topics_(make_topic_kernels(threads)),
        floats_(make_matrix_kernels<float>(*this, threads)),
        doubles_(make_matrix_kernels<double>(*this, threads)) {
    set_up_blas(simd_level_);
  }

  std::string kind() const override { return "cpu"; }
  std::string name() const override { return fmt::format("cpu ({})", simd_level_); }
  bool is_host() const override { return true; }

  void* allocate(std::size_t bytes) override {
    // Rows are gathered at random from large tables, which on small pages misses the TLB every time.
    constexpr std::size_t huge_page = std::size_t{2} << 20U;
    const bool large = bytes >= huge_page;
    void* memory = nullptr;
    if (posix_memalign(&memory, large ? huge_page : 64, bytes) != 0) {
      throw Error(fmt::format("out of memory: cannot allocate {:.0f} MiB", std::ceil(bytes / 0x1p20)));
    }
    if (large) madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
  }
  void release(void* memory) noexcept override { std::free(memory); }
  void* workspace(std::size_t bytes) override { return workspace_.take(static_cast<Index>(bytes)); }

  void pin(void* /*host*/, std::size_t /*bytes*/) override {}
  void unpin(void* /*host*/) noexcept override {}

  void write(void* to, const void* from, std::size_t bytes) override { copy(to, from, bytes); }
  void read(void* to, const void* from, std::size_t bytes) override { copy(to, from, bytes); }
  void copy(void* to, const void* from, std::size_t bytes) override {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }
  void synchronize() override {}

  std::unique_ptr<UploadChannel> open_upload_channel() override {
    return std::make_unique<HostChannel>(*this);
  }
  std::unique_ptr<TestFunction> open_test_function(const TestRecipe& recipe) override {
    return make_test_function(*this, recipe, threads_);
  }

  EvolutionKernels& evolution() override { return with_blas(*evolution_); }
  Timeline& timeline() override { return timeline_; }
  CeilingKernels& ceilings() override { return *ceilings_; }
  TopicKernels& topics() override { return *topics_; }
  PolicyKernels& policies() override { return *policies_; }

 private:
  template <class Kernels>
  Kernels& with_blas(Kernels& kernels) {
    if (!blas_has_memory_) reserve_blas_memory(threads_);
    blas_has_memory_ = true;
    return kernels;
  }

  DenseKernels<float>& dense_of(float /*precision*/) override { return with_blas(*float_dense_); }
  DenseKernels<double>& dense_of(double /*precision*/) override { return with_blas(*double_dense_); }
  MatrixKernels<float>& matrices_of(float /*precision*/) override { return with_blas(*floats_); }
  MatrixKernels<double>& matrices_of(double /*precision*/) override { return with_blas(*doubles_); }
  NetworkKernels<float>& networks_of(float /*precision*/) override { return with_blas(*float_networks_); }
  NetworkKernels<double>& networks_of(double /*precision*/) override { return with_blas(*double_networks_); }

  int threads_;
  bool blas_has_memory_ = false;
  std::string simd_level_;
  std::unique_ptr<EvolutionKernels> evolution_ = make_evolution_kernels(*this, threads_);
  HostTimeline timeline_;
  Workspace workspace_{*this};
  std::unique_ptr<CeilingKernels> ceilings_;
  std::unique_ptr<TopicKernels> topics_;
  std::unique_ptr<PolicyKernels> policies_ = make_policy_kernels(threads_);
  std::unique_ptr<DenseKernels<float>> float_dense_ = make_dense_kernels<float>(threads_);
  std::unique_ptr<DenseKernels<double>> double_dense_ = make_dense_kernels<double>(threads_);
  std::unique_ptr<NetworkKernels<float>> float_networks_ = make_network_kernels<float>(*this, threads_);
  std::unique_ptr<NetworkKernels<double>> double_networks_ = make_network_kernels<double>(*this, threads_);
  std::unique_ptr<MatrixKernels<float>> floats_;
  std::unique_ptr<MatrixKernels<double>> doubles_;
};

}  // namespace

std::vector<std::string> simd_levels() {
  std::vector<std::string> names;
  for (const std::int64_t target : targets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

std::unique_ptr<Device> open_device(int threads, const std::string& simd_level) {
  return std::make_unique<CpuDevice>(threads, simd_level);
}

}  // namespace infogeo::cpu
