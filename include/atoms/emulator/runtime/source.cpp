#include "source.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <unordered_map>

#include "../instructions.hpp"

// GCC ships libbacktrace. Without it a report gives addresses for addr2line.
#ifdef WEFT_BACKTRACE_HEADER
#include WEFT_BACKTRACE_HEADER
#endif

namespace weft::emulator {
namespace {

using std::uintptr_t;

std::vector<std::vector<uintptr_t>> stacks;
std::unordered_map<uint64_t, Site> sites_by_hash;

std::string demangled(const char* name) {
  char* text = abi::__cxa_demangle(name, nullptr, nullptr, nullptr);
  std::string result = text != nullptr ? text : name;
  std::free(text);
  return result;
}

std::string real_path(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(path, ignored).string();
}

bool is_library_file(const std::string& file) {
  static const std::string include = real_path(std::filesystem::path(__FILE__).parent_path() / "../../..");
  const auto is_in = [&](const char* layer) {
    return file.starts_with(std::filesystem::path(include).append(layer).string()) ||
           file.find(std::string("/include/weft/") + layer) != std::string::npos;  // installed
  };
  return is_in("layout/") || is_in("tensor/") || is_in("atoms/") || file.find("/include/c++/") != std::string::npos;
}

struct Line {
  std::string file;
  int number;
};

// Innermost first: one address has several lines when calls were inlined.
std::vector<Line> lines_at([[maybe_unused]] uintptr_t code) {
  std::vector<Line> lines;
#ifdef WEFT_BACKTRACE_HEADER
  constexpr auto ignore = [](void*, const char*, int) {};
  static backtrace_state* const state = backtrace_create_state(nullptr, 0, ignore, nullptr);
  const auto add = [](void* found, uintptr_t, const char* file, int line, const char*) {
    if (file != nullptr) static_cast<std::vector<Line>*>(found)->push_back({real_path(file), line});
    return 0;
  };
  backtrace_pcinfo(state, code, add, ignore, &lines);
#endif
  return lines;
}

std::string as_offsets(const std::vector<uintptr_t>& stack) {
  std::string text = "offsets";
  for (const uintptr_t code : stack) {
    Dl_info module{};
    if (dladdr(reinterpret_cast<void*>(code), &module) == 0) continue;
    std::array<char, 24> offset{};
    std::snprintf(offset.data(), offset.size(), " 0x%zx", code - reinterpret_cast<uintptr_t>(module.dli_fbase));
    text += offset.data();
  }
  return text;
}

struct Module {
  std::string path;
  uintptr_t base = 0, thread_locals = 0;
  std::vector<Symbol> segments{};
};

std::vector<Module> modules() {
  std::vector<Module> all;
  const auto add = [](dl_phdr_info* info, size_t, void* found) {
    Module module{*info->dlpi_name != '\0' ? info->dlpi_name : "/proc/self/exe", info->dlpi_addr,
                  reinterpret_cast<uintptr_t>(info->dlpi_tls_data)};
    for (int i = 0; i < info->dlpi_phnum; ++i) {
      const auto& header = info->dlpi_phdr[i];
      const uintptr_t begin = module.base + header.p_vaddr;
      if (header.p_type == PT_LOAD) module.segments.push_back({begin, begin + header.p_memsz, ""});
    }
    static_cast<std::vector<Module>*>(found)->push_back(std::move(module));
    return 0;
  };
  dl_iterate_phdr(add, &all);
  return all;
}

Module module_of(uintptr_t code) {
  for (const Module& module : modules())
    for (const Symbol& segment : module.segments)
      if (code >= segment.begin && code < segment.end) return module;
  return {};
}

template <class T>
std::vector<T> read_array(std::ifstream& file, size_t offset, size_t bytes) {
  std::vector<T> values(bytes / sizeof(T));
  file.seekg(static_cast<std::streamoff>(offset))
      .read(reinterpret_cast<char*>(values.data()), static_cast<std::streamsize>(bytes));
  return values;
}

struct SymbolTable {
  std::vector<Symbol> shared_variables;
  std::map<uintptr_t, std::string> functions;
};

const SymbolTable& symbols_of(const std::string& path) {
  static std::map<std::string, SymbolTable> tables;
  const auto [entry, is_new] = tables.try_emplace(path);
  SymbolTable& table = entry->second;
  if (!is_new) return table;
  std::ifstream file(path, std::ios::binary);
  const Elf64_Ehdr header = read_array<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr))[0];
  const auto sections = read_array<Elf64_Shdr>(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_SYMTAB) continue;
    const auto names = read_array<char>(file, sections[section.sh_link].sh_offset, sections[section.sh_link].sh_size);
    for (const Elf64_Sym& symbol : read_array<Elf64_Sym>(file, section.sh_offset, section.sh_size)) {
      const int type = ELF64_ST_TYPE(symbol.st_info);
      const char* name = &names[symbol.st_name];
      if (type == STT_FUNC) table.functions.emplace(symbol.st_value, name);
      if (type == STT_TLS && symbol.st_size != 0 && symbol.st_value % static_shared_alignment == 0) {
        const std::string scoped = demangled(name);
        table.shared_variables.push_back(
            {symbol.st_value, symbol.st_value + symbol.st_size, scoped.substr(scoped.rfind(':') + 1)});
      }
    }
  }
  return table;
}

}  // namespace

Site site_of(const void* frame, uintptr_t stack_end) {
  struct Frame {
    const Frame* caller;
    uintptr_t return_address;
  };
  std::array<uintptr_t, 48> stack;
  size_t depth = 0;
  uint64_t hash = 0;
  for (const auto* at = static_cast<const Frame*>(frame); depth < stack.size(); at = at->caller) {
    stack[depth++] = at->return_address - 1;  // Within the call, not the line after it.
    hash = ((hash << 23 | hash >> 41) ^ at->return_address) * 0x9e3779b97f4a7c15;
    if (at->caller <= at || reinterpret_cast<uintptr_t>(at->caller + 1) > stack_end) break;
  }
  const auto [entry, is_new] = sites_by_hash.try_emplace(hash, static_cast<Site>(stacks.size()));
  if (is_new) stacks.emplace_back(stack.begin(), stack.begin() + depth);
  return entry->second;
}

std::string describe_site(Site site, int callers) {
  std::string text;
  for (const uintptr_t code : stacks[site]) {
    for (const Line& line : lines_at(code)) {
      if (line.file.ends_with("/atoms/launch.hpp") && !text.empty()) return text;
      if (is_library_file(line.file)) continue;
      text += (text.empty() ? "" : ", called from ") + line.file + ":" + std::to_string(line.number);
      if (callers-- == 0) return text;
    }
  }
  return text.empty() ? as_offsets(stacks[site]) : text;
}

std::string function_name(const void* function) {
  const auto code = reinterpret_cast<uintptr_t>(function);
  const Module module = module_of(code);
  const auto& functions = symbols_of(module.path).functions;
  const auto found = functions.find(code - module.base);
  if (found == functions.end()) return "a kernel";
  std::string name = demangled(found->second.c_str());
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  for (size_t at = 0; (at = name.find(anonymous)) != std::string::npos;) name.erase(at, anonymous.size());
  name = name.substr(0, name.find_first_of("<("));  // Template arguments can run to pages.
  return name.substr(name.rfind(' ') + 1);
}

std::vector<Symbol> shared_variables(const void* kernel) {
  const Module module = module_of(reinterpret_cast<uintptr_t>(kernel));
  std::vector<Symbol> variables = symbols_of(module.path).shared_variables;
  for (Symbol& variable : variables) {
    variable.begin += module.thread_locals;
    variable.end += module.thread_locals;
  }
  return variables;
}

std::vector<Symbol> program_segments() {
  std::vector<Symbol> segments;
  for (const Module& module : modules())
    segments.insert(segments.end(), module.segments.begin(), module.segments.end());
  return segments;
}

}  // namespace weft::emulator
