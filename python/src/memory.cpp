#include "memory.hpp"

#include <algorithm>
#include <map>
#include <tensor/cuda_status.hpp>

namespace weft::python {

#ifdef WEFT_EMULATED
const bool emulated = true;
#else
const bool emulated = false;
#endif

namespace {

// Under the interpreter's lock.
int admissions = 0;
std::map<char*, char*> admitted;

}  // namespace

Admission::Admission() { ++admissions; }

Admission::~Admission() {
  if (--admissions > 0) return;
  for (const auto& [begin, end] : admitted) cudaHostUnregister(begin);
  admitted.clear();
}

void Admission::admit(char* begin, char* end) {
  if (!emulated) return;
  std::erase_if(admitted, [&](const auto& other) {
    if (other.second <= begin || other.first >= end) return false;
    begin = std::min(begin, other.first);
    end = std::max(end, other.second);
    cudaHostUnregister(other.first);
    return true;
  });
  check_cuda(cudaHostRegister(begin, end - begin, cudaHostRegisterDefault), "show an array to the emulator");
  admitted[begin] = end;
}

}  // namespace weft::python
