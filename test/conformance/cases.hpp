// Small kernels that put each instruction's effect into a buffer. The same source runs on the GPU and in the emulator.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <tensor/buffer.hpp>
#include <vector>

namespace weft::conformance {

using Bytes = std::vector<unsigned char>;

struct Case {
  std::string name;
  std::function<Bytes()> run;
};
using Cases = std::vector<Case>;

void add_copy_cases(Cases& cases);
void add_tensor_core_cases(Cases& cases);
void add_thread_cases(Cases& cases);

// Whether the kernels were built for sm_90a, and the device runs them.
bool device_has_every_instruction();

inline Cases all_cases() {
  Cases cases;
  add_copy_cases(cases);
  add_tensor_core_cases(cases);
  add_thread_cases(cases);
  return cases;
}

// FNV-1a.
inline std::uint64_t digest(const Bytes& bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

// Words that are all different, so that any misplaced one shows.
inline Buffer<uint32_t> distinct_words(int count, uint32_t salt = 1) {
  Buffer<uint32_t> words(count);
  for (int i = 0; i < count; ++i) words[i] = (i + (salt << 20)) * 0x9e3779b1U;
  words.upload();
  return words;
}

template <class T>
Bytes bytes_in(Buffer<T>& buffer) {
  buffer.download();
  const auto* first = reinterpret_cast<const unsigned char*>(buffer.host());
  return {first, first + buffer.bytes()};
}

}  // namespace weft::conformance
