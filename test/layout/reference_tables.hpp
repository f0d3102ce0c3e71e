// Reads the reference tables, which derive from another library's results and so are kept outside the repository.
#pragma once

#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace weft::test {

inline std::string reference_table_path(const std::string& name) { return WEFT_REFERENCE_TABLES "/" + name; }

// The rows after the header; none if the file is absent.
inline std::vector<std::vector<std::string>> read_reference_table(const std::string& name) {
  std::ifstream file(reference_table_path(name));
  std::vector<std::vector<std::string>> rows;
  std::string line;
  std::getline(file, line);
  while (std::getline(file, line)) {
    std::istringstream fields(line);
    rows.emplace_back();
    for (std::string field; std::getline(fields, field, '\t');) rows.back().push_back(field);
  }
  return rows;
}

}  // namespace weft::test
