// The one difference between the binding for GPUs and that for the emulator: where arrays lie.
#pragma once

namespace weft::python {

extern const bool emulated;

// The emulator checks every access, so it is told of an array's bytes for as long as any Admission exists.
struct Admission {
  Admission();
  Admission(const Admission&) = delete;
  Admission& operator=(const Admission&) = delete;
  ~Admission();

  static void admit(char* begin, char* end);
};

}  // namespace weft::python
