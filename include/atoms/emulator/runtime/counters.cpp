// Counts the sectors and bank conflicts of each warp-wide request, by source line.
#include <bit>
#include <set>

#include "machine.hpp"

namespace weft::emulator {
namespace {

std::map<std::pair<Site, Traffic>, Count> gathered;
std::vector<Count> published;

bool is_global(Traffic traffic) { return traffic == Traffic::global_load || traffic == Traffic::global_store; }

// The distinct units of `unit` bytes that the given lanes touch.
std::set<uintptr_t> units_of(const Requests::Request& request, uint32_t lanes, uint32_t bytes, uint32_t unit) {
  std::set<uintptr_t> units;
  for (uint32_t left = lanes & request.lanes; left != 0; left &= left - 1) {
    const uintptr_t address = request.addresses[std::countr_zero(left)];
    for (uintptr_t at = address / unit; at <= (address + bytes - 1) / unit; ++at) units.insert(at);
  }
  return units;
}

// Whether each lane asks for the same address as the lane `distance` away.
bool is_paired(const Requests::Request& request, int distance) {
  for (int lane = 0; lane < 32; ++lane) {
    const int other = lane ^ distance;
    if ((request.lanes >> lane & request.lanes >> other & 1) != 0 &&
        request.addresses[lane] != request.addresses[other])
      return false;
  }
  return true;
}

// A pass serves 128 bytes: all lanes of a 4-byte request, half of an 8-byte one, a quarter of a 16-byte one.
// Twice as many lanes of a wide load go together when they come in pairs with one address.
void count_wavefronts(const Requests::Request& request, uint32_t bytes, bool may_pair, Count& total) {
  uint32_t together = 128 / std::clamp(std::bit_ceil(bytes), 4U, 16U);
  if (together < 32 && may_pair && (is_paired(request, 1) || is_paired(request, 2))) together *= 2;
  for (uint32_t first = 0; first < 32; first += together) {
    std::array<int, 32> words_in_bank{};
    for (const uintptr_t word : units_of(request, ~0U >> (32 - together) << first, bytes, 4))
      ++words_in_bank[word % 32];
    const int passes = std::ranges::max(words_in_bank);
    total.wavefronts += passes;
    total.bank_conflicts += std::max(passes - 1, 0);
  }
}

}  // namespace

// Address 0 stands for a lane that executes the instruction but touches nothing.
void count(Thread& thread, Traffic traffic, Site site, uintptr_t address, uint32_t bytes, bool is_matrix) {
  Requests& open = thread.warp->traffic[{site, traffic}];
  open.bytes = bytes;
  open.is_matrix = is_matrix;
  const uint32_t execution = open.executions[thread.lane()]++;
  if (execution >= open.requests.size()) open.requests.emplace_back();
  open.requests[execution].addresses[thread.lane()] = address;
  if (address != 0) open.requests[execution].lanes |= 1U << thread.lane();
}

void close_requests(Warp& warp) {
  for (const auto& [key, open] : warp.traffic) {
    Count& total = gathered[key];
    for (const Requests::Request& request : open.requests) {
      ++total.requests;
      if (is_global(key.second)) {
        total.sectors += std::ssize(units_of(request, ~0U, open.bytes, 32));
      } else {
        count_wavefronts(request, open.bytes, key.second == Traffic::shared_load && !open.is_matrix, total);
      }
    }
  }
  warp.traffic.clear();
}

void publish_counts(bool completed) {
  published.clear();
  for (const auto& [key, count] : std::exchange(gathered, {})) {
    if (!completed) break;
    const std::string site = describe_site(key.first, 0);
    const Traffic traffic = key.second;
    auto line = std::ranges::find_if(
        published, [&](const Count& other) { return other.site == site && other.traffic == traffic; });
    Count& total = line != published.end() ? *line : published.emplace_back(Count{site, traffic});
    total.requests += count.requests;
    total.sectors += count.sectors;
    total.wavefronts += count.wavefronts;
    total.bank_conflicts += count.bank_conflicts;
  }
  // Of two lines in one file, the shorter text has the smaller number.
  std::ranges::sort(published, {}, [](const Count& line) {
    return std::tuple(line.site.substr(0, line.site.rfind(':')), line.site.size(), line.site, line.traffic);
  });
  if (!completed || !machine->settings.print_counts) return;
  std::fprintf(stderr, "%s\n", function_name(machine->kernel).c_str());
  print_counts(stderr);
}

const std::vector<Count>& counts() { return published; }

void print_counts(std::FILE* file) {
  constexpr std::array names = {"global load", "global store", "shared load", "shared store"};
  std::fprintf(file, "%-12s %10s %10s %10s %10s  %s\n", "", "requests", "sectors", "wavefronts", "conflicts", "line");
  for (const Count& count : published) {
    const bool global = is_global(count.traffic);
    const auto cell = [](bool applies, int64_t value) { return applies ? std::to_string(value) : "-"; };
    std::fprintf(file, "%-12s %10s %10s %10s %10s  %s\n", names.at(static_cast<size_t>(count.traffic)),
                 cell(true, count.requests).c_str(), cell(global, count.sectors).c_str(),
                 cell(!global, count.wavefronts).c_str(), cell(!global, count.bank_conflicts).c_str(),
                 count.site.c_str());
  }
}

}  // namespace weft::emulator
