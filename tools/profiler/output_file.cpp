#include "output_file.hpp"

#include <cerrno>
#include <cstring>
#include <layout/error.hpp>

namespace weft::profiler {

OutputFile::OutputFile(const std::filesystem::path& path) : final_path_(path), path_(path) {
  const bool exists = std::filesystem::exists(path);
  if (!exists || std::filesystem::is_regular_file(path)) {
    if (exists) final_path_ = std::filesystem::canonical(path);  // keeps a symbolic link
    path_ = final_path_.string() + ".partial";
  }
  stream_.open(path_, std::ios::binary);
  check();
}

void OutputFile::write(const std::string& text) {
  stream_ << text << std::flush;
  check();
}

void OutputFile::finish() {
  stream_.close();
  check();
  if (path_ != final_path_) std::filesystem::rename(path_, final_path_);
}

void OutputFile::check() const {
  if (!stream_) throw Error("--output: cannot write %s: %s", final_path_.c_str(), std::strerror(errno));
}

}  // namespace weft::profiler
