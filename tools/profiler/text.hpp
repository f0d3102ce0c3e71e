// Small string helpers.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::profiler {

[[gnu::format(printf, 1, 2)]] std::string format(const char* pattern, ...);
std::string lower_case(std::string_view text);
std::string trimmed(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);
// For messages: in quotes, and cut short if it is long.
std::string quote(std::string_view text);
// Drops the "file.cpp:12: " of a weft::Error, which here would name the profiler's own source.
std::string without_location(std::string_view message);

}  // namespace weft::profiler
