// Stacks for the GPU's threads, and the switches between them and the scheduler.
#pragma once

#include "machine.hpp"

namespace weft::emulator {

// A stack whose fibre will run `body` when it is next resumed.
Range take_fibre(void (*body)());
// A fibre may be given back wherever it has stopped. It is abandoned there, not unwound.
void give_back_fibre(Range stack);

// Returns when the fibre yields, or its body returns.
void resume_fibre(Range stack);
void yield_fibre(Range stack);

}  // namespace weft::emulator
