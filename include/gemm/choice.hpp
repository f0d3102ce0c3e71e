// What kernel selection reads, and what it decides. Plain C++.
#pragma once

#include <cmath>

#include "catalogue.hpp"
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

inline constexpr int tiny_kernel = catalogue_size;

// Offsets in bytes. A repacked A is at 0.
struct WorkspaceLayout {
  size_t b = 0;
  size_t sums = 0;  // of a split K, or of stream-K
  size_t bytes = 0;
};

struct Choice {
  int kernel = -1;  // an index into the catalogue, or tiny_kernel
  bool swapped = false;
  bool repack_a = false, repack_b = false;
  Dealing dealing = {};
  WorkspaceLayout workspace = {};
  float microseconds = INFINITY;
};

// A dense copy of x at `data`, with aligned lines. Long lines start on a whole cache line.
inline AnyMatrix packed_like(const AnyMatrix& x, void* data) {
  const int64_t bytes = x.line_length() * bytes_of(x.type);
  const int64_t ld = round_up(bytes, bytes >= 1024 ? 128 : 16) / bytes_of(x.type);
  return {data, x.type, x.order, x.rows, x.columns, ld, x.batch_count, x.batch_count > 1 ? ld * x.line_count() : 0};
}

// The float sums of every piece of K, one batch after another.
inline AnyMatrix pieces_of(const AnyMatrix& d, int count, void* data) {
  AnyMatrix pieces = d;
  pieces.type = Type::f32;
  pieces.batch_count *= count;
  return packed_like(pieces, data);
}

inline WorkspaceLayout lay_out_workspace(const Problem& problem, const Choice& choice) {
  const auto bytes = [](const AnyMatrix& x) {
    return static_cast<size_t>(round_up(x.ld * x.line_count() * x.batch_count * bytes_of(x.type), 256));
  };
  WorkspaceLayout layout;
  layout.b = choice.repack_a ? bytes(packed_like(problem.a, nullptr)) : 0;
  layout.bytes = layout.sums = layout.b + (choice.repack_b ? bytes(packed_like(problem.b, nullptr)) : 0);
  const Dealing& dealing = choice.dealing;
  if (dealing.stream_k) layout.bytes += stream_k_bytes(catalogue[choice.kernel].tile, dealing);
  if (dealing.global_pieces > 1) layout.bytes += bytes(pieces_of(problem.d, dealing.global_pieces, nullptr));
  return layout;
}

}  // namespace weft
