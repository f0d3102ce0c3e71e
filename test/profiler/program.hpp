// Runs one of the tools as a user would, in a folder of its own.
#pragma once

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <profiler/csv.hpp>
#include <sstream>

namespace weft::profiler {

class ProgramTest : public testing::Test {
 protected:
  ProgramTest() : folder(testing::TempDir() + "weft-profiler-" + std::to_string(getpid())) {
    std::filesystem::create_directory(folder);
  }
  ~ProgramTest() override { std::filesystem::remove_all(folder); }

  // The exit status. What the program printed is left in `screen`.
  int run(const std::string& arguments) {
    const std::filesystem::path program =
        std::filesystem::read_symlink("/proc/self/exe").parent_path() / "../../bin" / program_name;
    const std::string command =
        "cd '" + folder.string() + "' && '" + program.string() + "' " + arguments + " >screen 2>&1";
    const int status = std::system(command.c_str());
    screen = read("screen");
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  void write(const char* name, const std::string& text) const { std::ofstream(folder / name) << text; }

  [[nodiscard]] std::string read(const char* name) const {
    std::ostringstream text;
    text << std::ifstream(folder / name).rdbuf();
    return text.str();
  }

  // The cells below `name` in out.csv.
  [[nodiscard]] Row column(const char* name) const {
    const std::vector<Row> rows = parse_csv(read("out.csv"), ',');
    const size_t index = std::find(rows.at(0).begin(), rows.at(0).end(), name) - rows[0].begin();
    Row cells;
    for (size_t i = 1; i < rows.size(); ++i) cells.push_back(rows[i].at(index));
    return cells;
  }

  const char* program_name = "weft-profiler";
  std::filesystem::path folder;
  std::string screen;
};

}  // namespace weft::profiler
