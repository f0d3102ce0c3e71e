// Loading 16 bytes from any element's address, in two steps so that many loads can be in flight before one is used.
#pragma once

#include "../tensor/vector.hpp"

namespace weft {

template <class T>
class UnalignedRun {
  static_assert(sizeof(T) == 2 || sizeof(T) == 4);
  using Bits = typename detail::WordOf<sizeof(T)>::type;

 public:
  static constexpr int length = 16 / sizeof(T);

  // `before` elements of the line precede `from`, and `room` remain from it on. Nothing outside the line is read, and
  // elements past its end count as zeros.
  WEFT_DEVICE void load(const T* from, int before, int room) {
    past_ = static_cast<int>(reinterpret_cast<std::uintptr_t>(from) % 16 / sizeof(T));
    if (before >= past_ && room >= (past_ == 0 ? length : 2 * length - past_)) {
      const auto* const aligned = reinterpret_cast<const uint32_t*>(from - past_);
      move_vector<4>(aligned, words_);
      move_vector<4>(past_ == 0 ? aligned : aligned + 4, words_ + 4);
    } else {
      past_ = by_elements;
      WEFT_UNROLL
      for (int i = 0; i < length; ++i) words_[i] = i < room ? reinterpret_cast<const Bits*>(from)[i] : 0;
    }
  }

  // To an address aligned to 16 bytes.
  WEFT_DEVICE void store(T* to) const {
    alignas(16) uint32_t run[4];
    if (past_ == by_elements) {
      WEFT_UNROLL
      for (int i = 0; i < 4; ++i) run[i] = sizeof(T) == 4 ? words_[i] : words_[2 * i] | words_[2 * i + 1] << 16;
    } else {
      // Registers can only be named by constants, so shift by two words, by one, and by the bytes that remain.
      const uint32_t bytes = past_ * sizeof(T);
      uint32_t words[6];
      WEFT_UNROLL
      for (int i = 0; i < 6; ++i) words[i] = pick((bytes & 8) != 0, words_[i + 2], words_[i]);
      WEFT_UNROLL
      for (int i = 0; i < 5; ++i) words[i] = pick((bytes & 4) != 0, words[i + 1], words[i]);
      WEFT_UNROLL
      for (int i = 0; i < 4; ++i)
        run[i] = static_cast<uint32_t>((uint64_t{words[i + 1]} << 32 | words[i]) >> bytes % 4 * 8);
    }
    move_vector<4>(run, reinterpret_cast<uint32_t*>(to));
  }

 private:
  static constexpr int by_elements = -1;
  static WEFT_DEVICE uint32_t pick(bool first, uint32_t x, uint32_t y) { return first ? x : y; }

  alignas(16) uint32_t words_[8];  // the two aligned vectors that hold the run, or an element in each
  int past_;                       // elements from the first vector's start
};

}  // namespace weft
