// A file that replaces an earlier one only when it is complete.
#pragma once

#include <filesystem>
#include <fstream>
#include <string>

namespace weft::profiler {

// Text goes to PATH.partial, which survives a run that is cut short, until finish() renames it.
// Devices and pipes are written directly.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  void write(const std::string& text);
  void finish();

 private:
  void check() const;

  std::filesystem::path final_path_;
  std::filesystem::path path_;
  std::ofstream stream_;
};

}  // namespace weft::profiler
