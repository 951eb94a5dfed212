// Preloaded into a rank, this makes its MPI sum and send the emulated device's memory. Like a real CUDA-aware
// MPI, it does not wait for any stream.

#include <dlfcn.h>
#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "tests/emulator/device/failure.hpp"
#include "tests/emulator/device/memory.hpp"

using namespace infogeo::emulator;

namespace {

/// INFOGEO_EMULATOR_MPI=off is an Open MPI 4 that was built for CUDA, and runs with that switched off.
bool is_switched_on() { return std::getenv("INFOGEO_EMULATOR_MPI") == nullptr; }

}  // namespace

extern "C" int MPIX_Query_cuda_support() {
  if (auto* parameter = static_cast<bool*>(dlsym(RTLD_DEFAULT, "opal_cuda_support")))
    *parameter = is_switched_on();
  return 1;
}

int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
  if (!is_switched_on() || !in_device_address_space(recvbuf))
    return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
  if (sendbuf != MPI_IN_PLACE) fail("the emulator's MPI sums in place alone");
  const DeviceAccess access;
  auto* on_device = static_cast<std::byte*>(recvbuf);
  std::vector<std::byte> values(on_device, on_device + std::int64_t{count} * (datatype == MPI_FLOAT ? 4 : 8));
  const int status = PMPI_Allreduce(MPI_IN_PLACE, values.data(), count, datatype, op, comm);
  std::ranges::copy(values, on_device);
  return status;
}

int MPI_Sendrecv(const void* sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                 void* recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag, MPI_Comm comm,
                 MPI_Status* status) {
  if (!is_switched_on() || !(in_device_address_space(sendbuf) || in_device_address_space(recvbuf)))
    return PMPI_Sendrecv(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount, recvtype, source,
                         recvtag, comm, status);
  if (sendtype != MPI_BYTE || recvtype != MPI_BYTE) fail("the emulator's MPI sends bytes alone");
  const DeviceAccess access;
  const auto* on_device = static_cast<const std::byte*>(sendbuf);
  const std::vector<std::byte> sent(on_device, on_device + sendcount);
  std::vector<std::byte> received(recvcount);
  const int result = PMPI_Sendrecv(sent.data(), sendcount, MPI_BYTE, dest, sendtag, received.data(),
                                   recvcount, MPI_BYTE, source, recvtag, comm, status);
  std::ranges::copy(received, static_cast<std::byte*>(recvbuf));
  return result;
}
