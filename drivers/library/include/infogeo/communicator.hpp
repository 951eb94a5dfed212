#pragma once

#include <optional>

namespace infogeo {

/// The ranks that make a call together, each with its own device and its own shard. By default it is this
/// process alone, and MPI is never touched. All ranks must have the same kind of device.
struct Communicator {
  /// The handle from MPI_Comm_c2f. The library works on a duplicate.
  std::optional<int> handle = std::nullopt;
};

}  // namespace infogeo
