#pragma once

#include <memory>

#include "kernels/cpu/topic_simd.hpp"
#include "kernels/postings.hpp"

namespace infogeo::cpu {

std::unique_ptr<PostingKernels> open_posting_kernels(int threads, const TopicSimd& simd);

}  // namespace infogeo::cpu
