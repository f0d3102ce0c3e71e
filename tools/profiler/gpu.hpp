// The GPU's name and peak rates.
#pragma once

#include "problem.hpp"

namespace weft::profiler {

// The peaks are nominal: every SM issuing at the highest clock, and the memory bus always busy.
struct Gpu {
  std::string name;
  int capability = 0;  // times 10
  int sms = 0;
  double hertz = 0;
  double bytes_per_second = 0;
  size_t memory_bytes = 0;
  size_t l2_bytes = 0;
  size_t shared_bytes_per_block = 0;

  explicit Gpu(int device);

  [[nodiscard]] double flops_per_second(Math math) const;
  // The longer of the times that the arithmetic and the memory traffic need.
  [[nodiscard]] double roofline_microseconds(Math math, double flops, double bytes) const;
  [[nodiscard]] std::string describe() const;
};

}  // namespace weft::profiler
