#pragma once

#include <vector>

namespace infogeo {

/// The CPUs that this process may run on, in rising order.
std::vector<int> allowed_cpus();

void run_this_thread_on(const std::vector<int>& cpus);

}  // namespace infogeo
