// Gives names to the library's fragment layouts.
#include <algorithm>
#include <atoms/fragments.hpp>
#include <set>
#include <sstream>

#include "atoms.hpp"
#include "operand.hpp"

namespace weft::explorer {
namespace {

using namespace fragment;  // NOLINT(google-build-using-namespace)

template <class A, class B, class C>
Atom mma_atom(const std::string& name, const std::string& type, int m, int n, int k) {
  return {name,
          type,
          {{"A", to_tree(make_shape(m, k)), to_tree(A{})},
           {"B", to_tree(make_shape(n, k)), to_tree(B{})},
           {"C", to_tree(make_shape(m, n)), to_tree(C{})}}};
}

template <int M, int K, int Packed>
Atom mma_sync(const std::string& sum, const std::string& input, const std::string& element = "") {
  const std::string name = "mma.sync.aligned.m" + std::to_string(M) + "n8k" + std::to_string(K) + ".row.col." + sum +
                           "." + input + "." + input + "." + sum;
  const int elements = Packed == 8 ? K / 2 : K;
  const std::string type = element.empty() ? "" : "MmaSync<" + element + ", " + std::to_string(elements) + ">";
  // With 8 rows, A and C are laid out as a B is.
  if constexpr (M == 8) {
    return mma_atom<MmaB<K, Packed>, MmaB<K, Packed>, MmaB<8, 2>>(name, type, M, 8, K);
  } else {
    return mma_atom<MmaA<K, Packed>, MmaB<K, Packed>, MmaC>(name, type, M, 8, K);
  }
}

template <int Packed, int... Eighths>
void add_wgmma(std::vector<Atom>& list, const std::string& sum, const std::string& input, const std::string& element,
               std::integer_sequence<int, Eighths...> /*widths*/) {
  constexpr int k = 8 * Packed;
  const auto add = [&](int n, const value::Tree& b, const value::Tree& c) {
    if (sum == "s32" && n > 32 && n % 16 != 0) return;
    list.push_back({"wgmma.mma_async.sync.aligned.m64n" + std::to_string(n) + "k" + std::to_string(k) + "." + sum +
                        "." + input + "." + input,
                    "Wgmma<" + element + ", " + std::to_string(n) + ", OperandA::registers>",
                    {{"A", to_tree(make_shape(64, k)), to_tree(WgmmaA<Packed>{})},
                     {"B", to_tree(make_shape(n, k)), b},
                     {"C", to_tree(make_shape(64, n)), c}}});
  };
  (add(8 * (Eighths + 1), to_tree(WgmmaShared<8 * (Eighths + 1), k>{}), to_tree(WgmmaC<8 * (Eighths + 1)>{})), ...);
}

template <int Packed, int... Eighths>
void add_sparse(std::vector<Atom>& list, const std::string& sum, const std::string& input, const std::string& element,
                std::integer_sequence<int, Eighths...> /*widths*/) {
  constexpr int k = 16 * Packed;
  const std::string depth = "k" + std::to_string(k), types = "." + sum + "." + input + "." + input;
  const auto operands = [](int m, int n, const value::Tree& a, const value::Tree& b, const value::Tree& c,
                           const value::Tree& e) {
    return std::vector<AtomOperand>{{"A", to_tree(make_shape(m, k / 2)), a},
                                    {"B", to_tree(make_shape(n, k)), b},
                                    {"C", to_tree(make_shape(m, n)), c},
                                    {"E", to_tree(make_shape(m, k / 4)), e}};
  };
  list.push_back({"mma.sp.sync.aligned.m16n8" + depth + ".row.col" + types + "." + sum,
                  "SparseMmaSync<" + element + ">",
                  operands(16, 8, to_tree(MmaA<k / 2, Packed>{}), to_tree(MmaB<k, Packed>{}), to_tree(MmaC{}),
                           to_tree(Metadata<Packed, 1>{}))});
  const auto add = [&](int n, const value::Tree& b, const value::Tree& c) {
    if (sum == "s32" && n > 32 && n % 16 != 0) return;
    list.push_back({"wgmma.mma_async.sp.sync.aligned.m64n" + std::to_string(n) + depth + types,
                    "SparseWgmma<" + element + ", " + std::to_string(n) + ">",
                    operands(64, n, to_tree(WgmmaShared<64, k / 2>{}), b, c, to_tree(Metadata<Packed, 4>{}))});
  };
  (add(8 * (Eighths + 1), to_tree(WgmmaShared<8 * (Eighths + 1), k>{}), to_tree(WgmmaC<8 * (Eighths + 1)>{})), ...);
}

template <int M, int N>
Atom fma() {
  return mma_atom<Own<1, M>, Own<1, N>, FmaC<M, N>>("fma.m" + std::to_string(M) + "n" + std::to_string(N),
                                                    "Fma<T, " + std::to_string(M) + ", " + std::to_string(N) + ">", M,
                                                    N, 1);
}

template <class Source, class Destination, class InRegisters>
Atom copy_atom(const std::string& name, const std::string& type) {
  const value::Tree shape = to_tree(InRegisters{}.shape());
  return {name, type, {{"S", shape, to_tree(Source{})}, {"D", shape, to_tree(Destination{})}}};
}

template <int Count, bool Transposed>
void add_matrix_copies(std::vector<Atom>& list) {
  using InShared = std::conditional_t<Transposed, TransposedMatrixRows<Count>, MatrixRows<Count>>;
  using InRegisters = Own<32, 2 * Count>;
  const std::string name =
      "matrix.sync.aligned.m8n8.x" + std::to_string(Count) + (Transposed ? ".trans" : "") + ".shared.b16";
  const std::string type = "matrix<T, " + std::to_string(Count) + (Transposed ? ", true>" : ">");
  list.push_back(copy_atom<InShared, InRegisters, InRegisters>("ld" + name, "Ld" + type));
  list.push_back(copy_atom<InRegisters, InShared, InRegisters>("st" + name, "St" + type));
}

template <int... Lengths>
void add_run_copies(std::vector<Atom>& list, const std::string& name, const std::string& type) {
  (list.push_back(copy_atom<Own<1, Lengths>, Own<1, Lengths>, Own<1, Lengths>>(
       name + ".v" + std::to_string(Lengths), type + "<T, " + std::to_string(Lengths) + ">")),
   ...);
}

std::vector<Atom> make_atoms() {
  std::vector<Atom> list = {
      mma_sync<16, 8, 2>("f32", "f16", "__half"),
      mma_sync<16, 8, 2>("f32", "bf16", "__nv_bfloat16"),
      mma_sync<16, 16, 2>("f32", "f16", "__half"),
      mma_sync<16, 16, 2>("f32", "bf16", "__nv_bfloat16"),
      mma_sync<16, 8, 2>("f16", "f16"),
      mma_sync<16, 16, 2>("f16", "f16"),
      mma_sync<16, 4, 1>("f32", "tf32", "tf32"),
      mma_sync<16, 8, 1>("f32", "tf32", "tf32"),
      mma_sync<8, 4, 1>("f64", "f64"),
      mma_sync<16, 4, 1>("f64", "f64", "double"),
      mma_sync<16, 8, 1>("f64", "f64", "double"),
      mma_sync<16, 16, 1>("f64", "f64", "double"),
      mma_sync<8, 16, 4>("s32", "s8"),
      mma_sync<8, 32, 8>("s32", "s4"),
      fma<1, 1>(),
      fma<4, 4>(),
  };
  constexpr std::make_integer_sequence<int, 32> widths;
  add_wgmma<2>(list, "f32", "f16", "__half", widths);
  add_wgmma<2>(list, "f32", "bf16", "__nv_bfloat16", widths);
  add_wgmma<1>(list, "f32", "tf32", "tf32", widths);
  for (const auto& [sum, input] : {std::pair{"f32", "e4m3"}, {"f32", "e5m2"}, {"s32", "s8"}, {"s32", "u8"}}) {
    list.push_back(mma_sync<16, 16, 4>(sum, input, input));
    list.push_back(mma_sync<16, 32, 4>(sum, input, input));
    add_wgmma<4>(list, sum, input, input, widths);
  }
  for (const char* input : {"s4", "u4"}) {
    list.push_back(mma_sync<16, 32, 8>("s32", input, input));
    list.push_back(mma_sync<16, 64, 8>("s32", input, input));
  }
  add_sparse<2>(list, "f32", "f16", "__half", widths);
  add_sparse<2>(list, "f32", "bf16", "__nv_bfloat16", widths);
  add_sparse<4>(list, "s32", "s8", "s8", widths);
  add_matrix_copies<1, false>(list);
  add_matrix_copies<2, false>(list);
  add_matrix_copies<4, false>(list);
  add_matrix_copies<1, true>(list);
  add_matrix_copies<2, true>(list);
  add_matrix_copies<4, true>(list);
  add_run_copies<1, 2, 4, 8, 16>(list, "copy", "VectorCopy");
  add_run_copies<1, 2, 4, 8, 16>(list, "cp.async", "CpAsync");
  return list;
}

std::multiset<std::string> parts_of(const std::string& name) {
  std::multiset<std::string> parts;
  std::istringstream stream(name);
  for (std::string part; std::getline(stream, part, '.');) parts.insert(part);
  return parts;
}

}  // namespace

const std::vector<Atom>& atoms() {
  static const std::vector<Atom> list = make_atoms();
  return list;
}

const Atom& find_atom(const std::string& name) {
  const auto wanted = parts_of(name);
  std::vector<const Atom*> matches;
  for (const Atom& atom : atoms()) {
    const auto parts = parts_of(atom.name);
    if (atom.name == name) return atom;
    const auto agrees_on = [&](const char* form) { return parts.count(form) == wanted.count(form); };
    if (std::ranges::includes(parts, wanted) && agrees_on("trans") && agrees_on("sp")) matches.push_back(&atom);
  }
  if (matches.empty()) throw Error("no atom is named '%.200s'; atom --list names them", name.c_str());
  // Names that differ only in their types have the same picture.
  const auto same_picture = [&](const Atom* other) {
    return std::ranges::equal(other->operands, matches[0]->operands, [](const AtomOperand& x, const AtomOperand& y) {
      return layout_text(x.thread_values) == layout_text(y.thread_values);
    });
  };
  const auto different = std::ranges::find_if_not(matches, same_picture);
  if (different == matches.end()) return *matches[0];
  throw Error("'%.200s' could be any of %zu atoms, such as %s or %s", name.c_str(), matches.size(),
              matches[0]->name.c_str(), (*different)->name.c_str());
}

}  // namespace weft::explorer
