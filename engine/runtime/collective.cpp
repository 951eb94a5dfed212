#include "engine/runtime/collective.hpp"

#include <algorithm>
#include <array>
#include <random>
#include <utility>

#include "engine/io/errors.hpp"
#include "engine/runtime/detail/mpi_library.hpp"
#include "engine/runtime/detail/staged_sum.hpp"
#include "engine/runtime/placement.hpp"

namespace infogeo {
namespace {

constexpr Index test_size = 32771;  // several of NCCL's chunks, and a ragged end

/// Sums the terms where they lie.
class InPlaceSum final : public FixedPointSum {
 public:
  InPlaceSum(Device& device, std::function<void(View<std::int64_t>)> all_reduce)
      : values_(device), all_reduce_(std::move(all_reduce)) {}

  View<std::int64_t> terms(Index size) override { return values_.resize(size); }
  View<const std::int64_t> total() override {
    all_reduce_(values_.view());
    return values_.view();
  }

 private:
  Buffer<std::int64_t> values_;
  std::function<void(View<std::int64_t>)> all_reduce_;
};

std::vector<std::int64_t> total_of(std::vector<std::int64_t> terms, FixedPointSum& sum, Device& device) {
  const View<std::int64_t> mine = sum.terms(std::ssize(terms));
  device.write(mine.data, terms.data(), mine.bytes());
  device.read(terms.data(), sum.total().data, mine.bytes());
  return terms;
}

}  // namespace

Collective::Collective(const Ranks& ranks, Device& device, Gpu* gpu, SumMethod wanted)
    : ranks_(ranks), device_(device), gpu_(gpu), staging_(device), method_(wanted) {
  if (wanted == SumMethod::nccl) {
    start_nccl();
  } else if (ranks.size() == 1) {
    method_ = SumMethod::none;
  } else if (wanted == SumMethod::automatic) {
    method_ = fastest_method();
  } else if (wanted == SumMethod::mpi && !mpi_reaches_device()) {
    throw input_error(
        "{} on GPUs needs a CUDA-aware MPI, which this one is not\nLoad one, or use {} or staged.",
        key("collective", "mpi"), key("collective", "nccl"));
  }
  if (gpu_ != nullptr && (method_ == SumMethod::nccl || method_ == SumMethod::mpi)) check_against_staged();
}

SumMethod Collective::fastest_method() {
  if (gpu_ == nullptr) return SumMethod::staged;
  try {
    start_nccl();
    return SumMethod::nccl;
  } catch (const Error& error) {
    why_not_nccl_ = error.what();
  }
  return mpi_reaches_device() ? SumMethod::mpi : SumMethod::staged;
}

/// Throws on every rank or on none.
void Collective::start_nccl() {
  if (gpu_ == nullptr)
    throw input_error("{} needs GPUs, and this job runs on CPUs\nLeave the flag out.",
                      key("collective", "nccl"));
  if (const auto shared = ranks_sharing_a_gpu(ranks_.from_each(gpu_->card().uuid)); !shared.empty()) {
    throw input_error("ranks {} and {} share a GPU, which NCCL does not allow\nStart one rank for each GPU.",
                      shared[0][0], shared[0][1]);
  }
  // A rank without the library would leave the others waiting inside NCCL.
  ranks_.try_on_each([] { cuda_module().find(CudaLibrary::nccl); });
  NcclMember member{"", ranks_.rank(), ranks_.size(),
                    [this](const std::string& message) { ranks_.exit_now(message); }};
  ranks_.on_root([&] { member.id = gpu_->new_nccl_id(); });
  ranks_.broadcast(member.id);
  std::unique_ptr<NcclGroup> group;
  ranks_.try_together([&](const std::function<bool()>& another_has_failed) {
    group = gpu_->join_nccl(member, another_has_failed);
  });
  ranks_.on_each([&] { group->finish_joining(); });
  nccl_ = std::move(group);
}

bool Collective::mpi_reaches_device() const {
  return gpu_ == nullptr || ranks_.sum(mpi_is_cuda_aware() ? 1 : 0) == ranks_.size();
}

std::unique_ptr<FixedPointSum> Collective::open_sum() const {
  if (method_ == SumMethod::staged) return std::make_unique<StagedSum>(ranks_, device_);
  return std::make_unique<InPlaceSum>(device_, [this](View<std::int64_t> values) {
    if (nccl_) {
      nccl_->sum(values);
    } else if (method_ == SumMethod::mpi) {
      device_.synchronize();  // MPI knows nothing of streams
      ranks_.sum(std::span(values.data, values.size()));
    }
  });
}

template <std::floating_point Real>
void Collective::sum(View<Real> values) const {
  if (nccl_) return nccl_->sum(values);
  if (method_ == SumMethod::none) return;
  if (gpu_ == nullptr || method_ == SumMethod::mpi) {
    device_.synchronize();
    return ranks_.sum(std::span(values.data, values.size()));
  }
  auto* on_host = reinterpret_cast<Real*>(staging_.resize(static_cast<Index>(values.bytes())).data());
  device_.read(on_host, values.data, values.bytes());
  ranks_.sum(std::span(on_host, values.size()));
  device_.write(values.data, on_host, values.bytes());
}

template void Collective::sum(View<float>) const;
template void Collective::sum(View<double>) const;

void Collective::shift(std::span<const Parcel> parcels, const std::function<void()>& meanwhile) const {
  std::vector<Parcel> away;
  for (const Parcel& parcel : parcels) {
    if (parcel.distance != 0) {
      away.push_back(parcel);
    } else if (parcel.sent.size() > 0) {
      device_.copy(parcel.received.data, parcel.sent.data, parcel.sent.bytes());
    }
  }
  if (away.empty()) return meanwhile();
  if (nccl_) {
    std::vector<Transfer> transfers;
    transfers.reserve(away.size());
    for (const auto& [sent, received, distance] : away)
      transfers.push_back({sent, ranks_.neighbour(distance), received, ranks_.neighbour(-distance)});
    return nccl_->trade(transfers, meanwhile);
  }
  // MPI knows nothing of streams. A CPU's work would push the parcels out of the cache, and a copy to the
  // host would wait for a GPU's.
  device_.synchronize();
  const bool overlaps = gpu_ != nullptr && method_ == SumMethod::mpi;
  if (overlaps) meanwhile();
  for (const Parcel& parcel : away) shift_by_mpi(parcel);
  if (!overlaps) meanwhile();
}

void Collective::shift_by_mpi(const Parcel& parcel) const {
  const auto& [sent, received, distance] = parcel;
  if (gpu_ == nullptr || method_ == SumMethod::mpi)
    return ranks_.shift({sent.data, sent.bytes()}, {received.data, received.bytes()}, distance);
  const std::span<std::byte> on_host = staging_.resize(sent.size() + received.size());
  device_.read(on_host.data(), sent.data, sent.bytes());
  ranks_.shift(on_host.first(sent.bytes()), on_host.last(received.bytes()), distance);
  device_.write(received.data, on_host.last(received.bytes()).data(), received.bytes());
}

void Collective::connect_pairs() const {
  if (gpu_ == nullptr || method_ == SumMethod::staged || std::exchange(has_pairs_, true)) return;
  const auto letter_of = [](int rank) {
    std::vector<std::int64_t> values(test_size);
    std::ranges::generate(values, std::mt19937_64(rank));
    return values;
  };
  const Buffer<std::int64_t> sent(device_, letter_of(ranks_.rank()));
  const Buffer<std::int64_t> received(device_, test_size);
  std::optional<int> garbled;
  for (int distance = 1; distance < ranks_.size(); ++distance) {
    shift(std::array{Parcel(sent.view(), received.view(), distance)});
    if (const int from = ranks_.neighbour(-distance); received.to_host() != letter_of(from)) garbled = from;
  }
  ranks_.on_each([&] {
    if (!garbled) return;
    throw Error(
        fmt::format("a test message from rank {} by {} arrived changed\nReport the node or its network. "
                    "Until then, use {}.",
                    *garbled, nccl_ ? "NCCL" : "CUDA-aware MPI", key("collective", "staged")));
  });
}

/// A badly set up fabric can return wrong sums without an error.
void Collective::check_against_staged() const {
  std::vector<std::int64_t> terms(test_size);
  std::ranges::generate(terms, std::mt19937_64(ranks_.rank()));
  StagedSum staged(ranks_, device_);
  const std::vector<std::int64_t> expected = total_of(terms, staged, device_);
  const std::vector<std::int64_t> found = total_of(terms, *open_sum(), device_);
  ranks_.on_each([&] {
    if (found == expected) return;
    throw Error(
        fmt::format("a test sum by {} differs from the same sum through the host\nReport the node or its "
                    "network. Until then, use {}.",
                    nccl_ ? "NCCL" : "CUDA-aware MPI", key("collective", "staged")));
  });
}

}  // namespace infogeo
