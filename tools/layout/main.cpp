#include <unistd.h>

#include <cstdlib>
#include <iostream>

#include "command_line.hpp"

int main(int argc, char** argv) {
  std::ios::sync_with_stdio(false);
  const char* no_colour = std::getenv("NO_COLOR");  // NOLINT(concurrency-mt-unsafe): there is one thread
  const bool wants_colour = isatty(STDOUT_FILENO) != 0 && (no_colour == nullptr || *no_colour == 0);
  return weft::explorer::run(argc, argv, {std::cin, std::cout, std::cerr, wants_colour});
}
