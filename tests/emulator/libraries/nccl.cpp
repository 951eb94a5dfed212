// NCCL between processes, through files. A real GPU goes on by itself while its host waits elsewhere, so a
// rank's terms leave when the call is made; only the sum's arrival is as late as its stream allows.

#include <nccl.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <limits>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <thread>
#include <vector>

#include "tests/emulator/device/failure.hpp"
#include "tests/emulator/libraries/library_call.hpp"

using namespace infogeo::emulator;

struct ncclComm {  // NOLINT(readability-identifier-naming): NCCL's name
  /// A number of its own, lest a peer's sum that is still queued take the letter for its terms.
  static constexpr int farewell = std::numeric_limits<int>::max();

  std::filesystem::path folder;
  int rank = 0;
  int ranks = 0;
  int device = 0;
  int messages = 0;
  std::map<int, int> sent;  // to and from each peer. These letters have negative numbers.
  std::map<int, int> received;
  std::shared_ptr<std::atomic<bool>> aborted = std::make_shared<std::atomic<bool>>();

  std::filesystem::path letter(int message, int from, int to) const {
    return folder / (std::to_string(message) + "." + std::to_string(from) + "." + std::to_string(to));
  }

  void send(int message, int to, const std::string& bytes) const {
    const std::filesystem::path path = letter(message, rank, to);
    std::ofstream(path.string() + ".part", std::ios::binary) << bytes;
    std::filesystem::rename(path.string() + ".part", path);
  }

  /// Returns the message's number.
  int send_to_all(const std::string& bytes) {
    for (int to = 0; to < ranks; ++to) send(messages, to, bytes);
    return messages++;
  }

  void say_farewell() const {
    for (int to = 0; to < ranks; ++to) send(farewell, to, "");
  }

  /// Empty if an abort ends the wait, which it does for work on a stream alone.
  std::string receive(int message, int from, bool is_queued = false) const {
    const std::filesystem::path path = letter(message, from, rank);
    for (int waited = 0; !std::filesystem::exists(path); ++waited) {
      if (is_queued && *aborted) return "";
      if (waited == 60000) fail("NCCL would hang: rank " + std::to_string(from) + " never made this call");
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    std::ifstream file(path, std::ios::binary);
    const std::string bytes(std::istreambuf_iterator<char>(file), {});
    std::filesystem::remove(path);
    return bytes;
  }
};

namespace {

std::atomic<bool> link_lost;
/// A pair's transfers match in their order.
struct Group {
  std::vector<std::function<void()>> sends;
  std::vector<std::function<void()>> receives;
};
thread_local std::optional<Group> open_group;

bool fault_is(const std::string& name) {
  const char* planted = std::getenv("INFOGEO_EMULATOR_NCCL");
  return planted != nullptr && planted == name;
}

template <class T>
void add_up(const ncclComm& group, int message, T* sums, std::size_t count) {
  if (fault_is("lost") && message > 5) {
    link_lost = true;
    std::this_thread::sleep_for(std::chrono::hours(1));
  }
  std::fill_n(sums, count, 0);
  std::vector<T> terms(count);
  for (int from = 0; from < group.ranks; ++from) {
    const std::string bytes = group.receive(message, from, true);
    if (*group.aborted) return;
    if (bytes.size() != sizeof(T) * count) fail("the ranks gave an NCCL all-reduce different counts");
    bytes.copy(reinterpret_cast<char*>(terms.data()), bytes.size());
    for (std::size_t i = 0; i < count; ++i) sums[i] += terms[i];
  }
  if (fault_is("wrong") && count > 0) sums[count - 1] += 1;
}

Stream& stream_of_transfer(const void* bytes, size_t count, ncclDataType_t type, int peer,
                           const ncclComm& comm, cudaStream_t stream) {
  require_argument(open_group.has_value(), "outside a group, ranks that all send first would hang");
  require_argument(type == ncclUint8, "the emulator transfers bytes alone");
  require_argument(peer >= 0 && peer < comm.ranks, "a bad peer");
  require_on_device(static_cast<const char*>(bytes), count, comm.device);
  Stream& queue = find_stream(stream);
  require_argument(queue.device() == comm.device, "the stream belongs to another device");
  return queue;
}

/// Like NCCL, it waits for the other ranks.
ncclResult_t leave(ncclComm_t comm) {
  for (int from = 0; from < comm->ranks; ++from) comm->receive(ncclComm::farewell, from);
  std::error_code others_remain;
  std::filesystem::remove(comm->folder / std::to_string(comm->rank));
  std::filesystem::remove(comm->folder, others_remain);
  delete comm;
  return ncclSuccess;
}

}  // namespace

ncclResult_t ncclGetVersion(int* version) {
  *version = NCCL_VERSION_CODE;
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t result) {
  return result == ncclSystemError ? "unhandled system error" : "invalid usage";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* uniqueId) {
  // At the end of the id, so that a copy of only its start would show.
  *uniqueId = {};
  std::to_string(std::random_device()()).copy(uniqueId->internal + NCCL_UNIQUE_ID_BYTES - 12, 11);
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int nranks, ncclUniqueId commId, int rank) {
  if (std::getenv("NCCL_DEBUG") != nullptr) std::puts("NCCL version (emulated)");
  if (fault_is("absent")) return ncclSystemError;
  cudaDeviceProp card{};
  int device = 0;
  cudaGetDevice(&device);
  cudaGetDeviceProperties(&card, device);
  const std::string name = commId.internal + NCCL_UNIQUE_ID_BYTES - 12;
  const ncclResult_t status = library_call(__func__, ncclInvalidUsage, [&] {
    require_argument(!name.empty() && rank >= 0 && rank < nranks, "a bad id or rank");
    device = current_device();
  });
  if (status != ncclSuccess) return status;
  // Other threads may use the GPU during this wait.
  ncclComm group{std::filesystem::temp_directory_path() / ("emulated-nccl-" + name), rank, nranks, device};
  std::filesystem::create_directory(group.folder);
  const std::ofstream presence(group.folder /
                               std::to_string(rank));  // keeps the folder until this rank leaves
  const int message = group.send_to_all({card.uuid.bytes, sizeof card.uuid.bytes});
  std::set<std::string> cards;
  for (int from = 0; from < nranks; ++from) cards.insert(group.receive(message, from));
  return library_call(__func__, ncclInvalidUsage, [&] {
    require_argument(std::ssize(cards) == nranks, "two ranks have the same GPU");
    *comm = new ncclComm(group);
  });
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  comm->say_farewell();
  return leave(comm);
}

/// An abort is not instant: a peer may hear of it while this rank's stream still waits for that peer.
ncclResult_t ncclCommAbort(ncclComm_t comm) {
  comm->say_farewell();
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  *comm->aborted = true;
  return leave(comm);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t /*comm*/, ncclResult_t* asyncError) {
  *asyncError = link_lost ? ncclSystemError : ncclSuccess;
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  if (fault_is("down")) return ncclSystemError;  // as NCCL, it connects at its first use
  return library_call(__func__, ncclInvalidArgument, [&] {
    const auto reduce = [&]<class T>(T* sums) {
      require_on_device(static_cast<const T*>(sendbuff), count, comm->device);
      require_on_device(sums, count, comm->device);
      Stream& queue = find_stream(stream);
      require_argument(queue.device() == comm->device, "the stream belongs to another device");
      queue.synchronise();
      const DeviceAccess access;
      const int message = comm->send_to_all({static_cast<const char*>(sendbuff), sizeof(T) * count});
      queue.submit([=, group = *comm] { add_up(group, message, sums, count); });
    };
    require_argument(op == ncclSum, "the emulator knows sums alone");
    if (datatype == ncclFloat32) return reduce(static_cast<float*>(recvbuff));
    if (datatype == ncclFloat64) return reduce(static_cast<double*>(recvbuff));
    require_argument(datatype == ncclInt64 || datatype == ncclUint64, "the emulator does not know this type");
    reduce(static_cast<std::uint64_t*>(recvbuff));
  });
}

ncclResult_t ncclGroupStart() {
  open_group.emplace();
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  return library_call(__func__, ncclInvalidUsage, [] {
    if (!open_group) return require_argument(false, "no group is open");
    for (const std::function<void()>& send : open_group->sends) send();
    for (const std::function<void()>& receive : open_group->receives) receive();
    open_group.reset();
  });
}

ncclResult_t ncclSend(const void* sendbuff, size_t count, ncclDataType_t datatype, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return library_call(__func__, ncclInvalidArgument, [&] {
    Stream& queue = stream_of_transfer(sendbuff, count, datatype, peer, *comm, stream);
    open_group->sends.emplace_back([=, &queue] {
      queue.synchronise();
      const DeviceAccess access;
      comm->send(--comm->sent[peer], peer, {static_cast<const char*>(sendbuff), count});
    });
  });
}

ncclResult_t ncclRecv(void* recvbuff, size_t count, ncclDataType_t datatype, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return library_call(__func__, ncclInvalidArgument, [&] {
    Stream& queue = stream_of_transfer(recvbuff, count, datatype, peer, *comm, stream);
    open_group->receives.emplace_back([=, &queue] {
      queue.submit([=, message = --comm->received[peer], group = *comm] {
        std::string bytes = group.receive(message, peer, true);
        if (*group.aborted) return;
        if (bytes.size() != count) fail("an NCCL send and its receive have different counts");
        if (fault_is("garbled")) bytes.back() ^= 1;
        bytes.copy(static_cast<char*>(recvbuff), count);
      });
    });
  });
}
