// What kernel selection reads, and what it decides. Plain C++.
#pragma once

#include <cmath>

#include "catalogue.hpp"
#include "preparation.hpp"
#include "schedule.hpp"

namespace weft {

// The defaults are an H100 SXM's.
struct DeviceFacts {
  int sm = 90;         // compute capability times 10
  int built_for = 90;  // the same, of the code that the device will run
  bool has_wgmma = true;
  int multiprocessors = 132;
  int shared_per_block = most_shared_bytes;
  float gigahertz = 1.98F;
  float bytes_per_nanosecond = 3352;  // of device memory, at its peak
  // A cluster lies within one group of SMs, so the larger the cluster, the more SMs are left over.
  int sms_by_cluster_size[9] = {0, 132, 132, 120, 120, 110, 102, 105, 120};
};

struct Choice {
  int kernel = -1;  // an index into the catalogue, or tiny_kernel, general_kernel or thin_kernel
  bool swapped = false;
  Preparation preparation = {};
  Dealing dealing = {};
  size_t workspace_bytes = 0;  // prepared operands, then the sums of a split K or of stream-K
  float microseconds = INFINITY;
};

// The sums of every piece of K of a prepared problem, one batch after another.
inline AnyMatrix pieces_of(const Problem& prepared, Math math, int count, void* data) {
  return packed_like({data, sum_type(math), Order::row, prepared.m, prepared.n, 0, int64_t{prepared.batches} * count},
                     data);
}

inline size_t workspace_for(const Problem& problem, const Choice& choice) {
  const Config& config = catalogue[choice.kernel];
  const Dealing& dealing = choice.dealing;
  size_t bytes = choice.preparation.bytes;
  if (dealing.stream_k) bytes += stream_k_bytes(config, dealing);
  if (dealing.global_pieces > 1) {
    bytes += packed_bytes(
        pieces_of(prepared_problem(problem, config.math, {}, nullptr), config.math, dealing.global_pieces, nullptr));
  }
  return bytes;
}

}  // namespace weft
