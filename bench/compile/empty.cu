// The baseline: what nvcc costs with nothing to compile.
