// A fusion as kernels see it: numbered ports, and a program that works on a patch of 16 rows at a time.
//
// A program is a struct with
//   using Ports = PortList<...>;    // what each port does; the first writes D
//   static constexpr Gating gating;
//   static constexpr bool has_choices;
//   template <class Patch, class Sums> void apply(Patch& patch, Sums& sums) const;
// With choices, a call may leave inputs out, and specialise(fusion, pairing, visit) gives visit() a form whose apply()
// has fewer branches, and which may name its `unused_ports`.
// fuse() makes a program from a functor. See fusion_patch.hpp for what apply() may do.
#pragma once

#include "fusion_checks.hpp"
#include "operand.hpp"

namespace weft {

// Whether each pair of neighbouring sums gives one column of D. If that is decided at run time, vectors have a number
// for each sum, and not for each element of D.
enum class Gating : std::uint8_t { never, always, at_run_time };

// Types is the OneOf OfType that the port may hold.
template <Role R, class TypesT, Per Each = Per::matrix, Reduce How = Reduce::sum>
struct PortKind {
  using Types = TypesT;
  static constexpr Role role = R;
  static constexpr Per per = Each;
  static constexpr Reduce how = How;
  static constexpr int bytes = sizeof(typename Types::Any::Element);  // of all its types, if it is a matrix
};

template <class Form>
WEFT_HOST_DEVICE constexpr bool uses_port(int port) {
  if constexpr (requires { Form::unused_ports; }) {
    return (Form::unused_ports >> port & 1) == 0;
  } else {
    return true;
  }
}

template <class... Kinds>
struct PortList {
  static constexpr int count = sizeof...(Kinds);
  template <int I>
  using At = typename detail::TypeAt<I, Kinds...>::type;

  // How many ports before the given one have a role.
  static WEFT_HOST_DEVICE constexpr int count_of(Role role, int before = count) {
    int index = 0;
    int found = 0;
    ((found += index++ < before && Kinds::role == role ? 1 : 0), ...);
    return found;
  }
  static constexpr bool reduces_columns = ((Kinds::role == Role::reduce && Kinds::per == Per::column) || ...);
  static constexpr bool reduces_across_rows = ((Kinds::role == Role::reduce && Kinds::per != Per::row) || ...);

  // visit(Int<I>{}, kind) for each port of one role that Form uses.
  template <Role role, class Form = void, class Visit>
  static WEFT_DEVICE void for_each(Visit visit) {
    [&]<int... I>(detail::Indices<I...>) WEFT_INLINE {
      (visit_if < Kinds::role == role > (visit, Int<I>{}, Kinds{}), ...);
    }(detail::IndicesBelow<count>{});
  }

 private:
  template <bool wanted, class Visit, class Index, class Kind>
  static WEFT_DEVICE void visit_if([[maybe_unused]] Visit& visit, [[maybe_unused]] Index index,
                                   [[maybe_unused]] Kind kind) {
    if constexpr (wanted) visit(index, kind);
  }
};

// A vector's stride is its operand's ld. A reduction's operand has a line for each part of the sum.
struct Port {
  Operand operand;
  bool crosses;  // a matrix is column-major
  std::uint8_t type, bytes;
};

template <class Program>
struct Fused {
  using Ports = typename Program::Ports;
  static constexpr int piece_batches = 0;

  Program program;
  Port ports[Ports::count];
  Scalar alpha;
  int lines, length;  // of the sums
  bool gated;
  bool transposed;  // the kernel computes the transpose of the sums

  [[nodiscard]] WEFT_DEVICE bool has(int input) const {
    return !Program::has_choices || ports[input].operand.data != nullptr;
  }

  // visit(Int<sums for each column of D>{})
  template <class Visit>
  WEFT_DEVICE void with_pairing(Visit visit) const {
    if constexpr (Program::gating != Gating::at_run_time) {
      visit(Int < Program::gating == Gating::always ? 2 : 1 > {});
    } else if (gated) {
      visit(_2{});
    } else {
      visit(_1{});
    }
  }

  // visit(what has the apply() for this call, pairing)
  template <class Visit>
  WEFT_DEVICE void specialised(Visit visit) const {
    with_pairing([&](auto pairing) WEFT_INLINE {
      if constexpr (Program::has_choices) {
        program.specialise(*this, pairing, [&](const auto& special) WEFT_INLINE { visit(special, pairing); });
      } else {
        visit(program, pairing);
      }
    });
  }

  [[nodiscard]] WEFT_HOST_DEVICE int halvings() const {
    return Program::gating == Gating::always || (Program::gating == Gating::at_run_time && gated) ? 1 : 0;
  }
};

// What an epilogue is given on the host. `operands` have been through fusion_problem().
template <class Program>
struct FusedCall {
  Fused<Program> fusion;
  const FusionOperand* operands;

  FusedCall(const Program& program, const Problem& problem, const FusionOperand* operands, bool gated,
            bool transposed = false)
      : fusion{program, {}, problem.alpha, problem.m, problem.n, gated, transposed}, operands(operands) {
    [&]<int... I>(detail::Indices<I...>) {
      ((fusion.ports[I] = port_of<typename Program::Ports::template At<I>::Types>(operands[I].matrix)), ...);
    }(detail::IndicesBelow<Program::Ports::count>{});
  }

 private:
  template <class Types>
  static Port port_of(const AnyMatrix& x) {
    if (x.data == nullptr) return {};
    return {Operand::of(x), x.order == Order::column, static_cast<std::uint8_t>(Types::index_of(x)),
            static_cast<std::uint8_t>(bytes_of(x.type))};
  }
};

}  // namespace weft
