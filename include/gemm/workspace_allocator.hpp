// Lets a framework supply workspace from its own allocator (CMake target weft::gemm). Plain C++.
#pragma once

#include <cstddef>

namespace weft {

// While one exists, the calls made by its thread ask it, in place of the library's pool.
class WorkspaceAllocator {
 public:
  WorkspaceAllocator();
  WorkspaceAllocator(const WorkspaceAllocator&) = delete;
  WorkspaceAllocator& operator=(const WorkspaceAllocator&) = delete;
  virtual ~WorkspaceAllocator();

  // Device memory aligned to 256 bytes, which the call's stream may use until the call's kernels end; or null.
  virtual void* allocate(std::size_t bytes) = 0;

 private:
  WorkspaceAllocator* outer_;
};

}  // namespace weft
