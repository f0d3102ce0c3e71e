// libFuzzer's entry: any text may be refused with an Error, and nothing else may go wrong.
#include <cstdlib>
#include <sstream>

#include "access_report.hpp"
#include "evaluate.hpp"
#include "explain.hpp"
#include "figures.hpp"

namespace weft::explorer {
namespace {

template <class Action>
bool accepted(Action action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    return false;
  }
}

void exercise(std::string_view text) {
  Expression expression;
  Operand result;
  value::Context c;
  c.exact_limit = 1 << 12;  // long searches would starve the fuzzer
  if (!accepted([&] { expression = parse(text); })) return;
  const bool answered = accepted([&] { result = evaluate(c, expression); });
  if (c.exact_steps > c.exact_limit) return;
  std::ostringstream out;
  accepted([&] { explain(expression, out); });
  if (!answered) return;
  const std::string printed = to_string(result);
  std::string reread = printed;  // a result may nest too deeply to be read back
  accepted([&] { reread = to_string(evaluate(printed)); });
  if (reread != printed) std::abort();
  if (size(c, result.tree()).factor > 1024) return;
  accepted([&] { render({show(expression, false)}, text.size() % 2 == 0 ? Format::svg : Format::plain); });
  if (result.is_layout()) accepted([&] { report_banks(AccessPattern(result.value, {4, 1 << text.size() % 3}), out); });
}

}  // namespace
}  // namespace weft::explorer

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  weft::explorer::exercise({reinterpret_cast<const char*>(data), size});
  return 0;
}
