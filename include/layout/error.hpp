// The one exception type. It holds its text in place because <string> would add half again to every compile.
#pragma once

#include <cstdarg>
#include <cstdio>
#include <exception>

#include "config.hpp"

namespace weft {

// As a defaulted parameter, records the caller's file and line.
struct Where {
  const char* file;
  int line;
  WEFT_HOST_DEVICE constexpr Where(const char* file = __builtin_FILE(), int line = __builtin_LINE())
      : file(file), line(line) {}
};

class Error : public std::exception {
 public:
  [[gnu::format(printf, 2, 3)]] explicit Error(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(text_, sizeof text_, format, arguments);
    va_end(arguments);
  }

  // The same error, prefixed with the user's line.
  [[nodiscard]] Error at(Where where) const { return Error("%s:%d: %s", where.file, where.line, text_); }

  [[nodiscard]] const char* what() const noexcept override { return text_; }

 private:
  char text_[2048];
};

// Throws on the host. Traps on the device, where a printf would serialise every wgmma in the kernel.
// The numbers are formatted with %lld.
template <class... Numbers>
WEFT_HOST_DEVICE void refuse([[maybe_unused]] Where where, [[maybe_unused]] const char* format,
                             [[maybe_unused]] Numbers... numbers) {
#ifdef __CUDA_ARCH__
  __trap();
#else
  throw Error(format, static_cast<long long>(numbers)..., 0).at(where);
#endif
}

}  // namespace weft
