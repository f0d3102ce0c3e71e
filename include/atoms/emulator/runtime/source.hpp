// What the program's own symbols and debug information say about an address.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace weft::emulator {

// A call stack, interned so that every access can afford to keep one.
using Site = std::uint32_t;

// Follows frame pointers from `frame` while they stay below `stack_end`.
Site site_of(const void* frame, std::uintptr_t stack_end);

// "file:line" of the innermost caller outside Weft's layout, tensor and atoms layers, then up to `callers` above it.
std::string describe_site(Site site, int callers = 2);

std::string function_name(const void* function);

struct Symbol {
  std::uintptr_t begin, end;
  std::string name;
};

// The __shared__ variables of the executable or library that holds `kernel`.
std::vector<Symbol> shared_variables(const void* kernel);

// Every loaded segment of the process. They have no names.
std::vector<Symbol> program_segments();

}  // namespace weft::emulator
