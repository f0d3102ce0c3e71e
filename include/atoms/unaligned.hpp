// A copy atom that reads 16 bytes from any element's address, as the two aligned words that hold them.
#pragma once

#include "copy.hpp"

namespace weft {

// Up to 15 bytes on either side of the run are read too, so use it away from the ends of an array.
template <class T>
struct UnalignedLoad : RunOfOneThread<T, 16 / sizeof(T)> {
  template <class From, class To>
  static WEFT_DEVICE void issue(From from, To to, Where /*where*/) {
    const auto past = static_cast<uint32_t>(reinterpret_cast<std::uintptr_t>(from.get()) % 16);
    const auto* const low = reinterpret_cast<const uint32_t*>(from.get() - past / sizeof(T));
    alignas(16) uint32_t words[8];
    move_vector<4>(low, words);
    move_vector<4>(past == 0 ? low : low + 4, words + 4);
    // Registers can only be named by constants, so shift by two words, by one, and by the bytes that remain.
    WEFT_UNROLL
    for (int i = 0; i < 6; ++i) words[i] = (past & 8) != 0 ? words[i + 2] : words[i];
    WEFT_UNROLL
    for (int i = 0; i < 5; ++i) words[i] = (past & 4) != 0 ? words[i + 1] : words[i];
    uint32_t run[4];
    WEFT_UNROLL
    for (int i = 0; i < 4; ++i)
      run[i] = static_cast<uint32_t>((uint64_t{words[i + 1]} << 32 | words[i]) >> past % 4 * 8);
    unpack_words(run, to.get());
  }
};

}  // namespace weft
