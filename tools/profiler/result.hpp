// What became of one provider or kernel on one problem.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace weft::profiler {

// A peer is a baseline that is not cuBLAS, such as Weft's own s8 GEMM beside its s4 one.
enum class Provider : std::uint8_t { weft, cublas, peer };
enum class Disposition : std::uint8_t { passed, incorrect, not_supported, not_verified };

constexpr const char* name_of(Provider provider) {
  constexpr const char* names[] = {"weft", "cublas", "peer"};
  return names[static_cast<int>(provider)];
}

constexpr const char* name_of(Disposition disposition) {
  constexpr const char* names[] = {"passed", "incorrect", "not_supported", "not_verified"};
  return names[static_cast<int>(disposition)];
}

// Of one call.
struct Timing {
  double microseconds = 0;  // the median over the slices
  double spread = 0;        // their interquartile range over the median
};

struct Result {
  Provider provider = Provider::weft;
  bool forced = false;    // not the choice that a plain call makes
  std::string operation;  // the kernel or the algorithm
  std::string description;
  Disposition disposition = Disposition::not_supported;
  std::string reason;  // for incorrect and not_supported
  int split_k = 0;
  double predicted_microseconds = 0;
  std::optional<Timing> timing;

  [[nodiscard]] bool usable() const {
    return disposition == Disposition::passed || disposition == Disposition::not_verified;
  }
};

}  // namespace weft::profiler
