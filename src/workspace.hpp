// Scratch memory for one call, when the caller has given none.
#pragma once

#include <cuda_runtime_api.h>

namespace weft::library {

// Usable by work on the stream that is enqueued during its lifetime.
class BorrowedWorkspace {
 public:
  BorrowedWorkspace() = default;
  BorrowedWorkspace(const BorrowedWorkspace&) = delete;
  BorrowedWorkspace& operator=(const BorrowedWorkspace&) = delete;
  ~BorrowedWorkspace();

  // Null if the memory cannot be had. At most once.
  void* borrow(size_t bytes, int device, cudaStream_t stream);

 private:
  void* from_pool_ = nullptr;
  cudaStream_t stream_ = nullptr;
};

}  // namespace weft::library
