// Which thread holds which element in the tensor-core instructions. Plain C++.
//
// An MMA layout maps (thread, value) to a column-major index into the operand: A is (M,K), B is (N,K), C is (M,N).
// Packed is the number of elements in a 32-bit register.
#pragma once

#include "../layout/layout.hpp"

namespace weft::fragment {

// mma.sync.m16n8kK
template <int K, int Packed>
using MmaA = Layout<Shape<Shape<_4, _8>, Shape<Int<Packed>, _2, Int<K / (4 * Packed)>>>,
                    Stride<Stride<Int<16 * Packed>, _1>, Stride<_16, _8, Int<64 * Packed>>>>;
template <int K, int Packed>
using MmaB = Layout<Shape<Shape<_4, _8>, Shape<Int<Packed>, Int<K / (4 * Packed)>>>,
                    Stride<Stride<Int<8 * Packed>, _1>, Stride<_8, Int<32 * Packed>>>>;
using MmaC = Layout<Shape<Shape<_4, _8>, Shape<_2, _2>>, Stride<Stride<_32, _1>, Stride<_16, _8>>>;

// wgmma.m64nN: A in registers, the accumulator, and an operand in shared memory, all of which every thread sees.
template <int Packed>
using WgmmaA = Layout<Shape<Shape<_4, _8, _4>, Shape<Int<Packed>, _2, _2>>,
                      Stride<Stride<Int<64 * Packed>, _1, _16>, Stride<_64, _8, Int<256 * Packed>>>>;
template <int N>
using WgmmaC =
    Layout<Shape<Shape<_4, _8, _4>, Shape<_2, _2, Int<N / 8>>>, Stride<Stride<_128, _1, _16>, Stride<_64, _8, _512>>>;
template <int Rows, int K>
using WgmmaShared = Layout<Shape<_128, Shape<Int<Rows>, Int<K>>>, Stride<_0, Stride<_1, Int<Rows>>>>;

// The metadata of a sparse A, for 1 warp or 4: from (thread, nibble) to (row, group of four along K). Of 16-bit types
// only half the threads are read, and the selector says which.
template <int Packed, int Warps, int M = 16 * Warps>
using Metadata = std::conditional_t<
    Packed == 2,
    Layout<Shape<Shape<_2, _2, _8, Int<Warps>>, Shape<_4, _2>>,
           Stride<Stride<Int<4 * M>, _0, _1, _16>, Stride<Int<M>, _8>>>,
    Layout<Shape<Shape<_2, _2, _8, Int<Warps>>, _8>, Stride<Stride<_8, Int<8 * M>, _1, _16>, Int<M>>>>;

// One thread's M x N outer product, row by row.
template <int M, int N>
using FmaC = Layout<Shape<_1, Shape<Int<N>, Int<M>>>, Stride<_0, Stride<Int<M>, _1>>>;

// A copy has two layouts, for its source and its destination. Each maps (thread, value) to the place of that element
// on the register side: thread + threads * value.
template <int Threads, int Values>
using Own = Layout<Shape<Int<Threads>, Int<Values>>, Stride<_1, Int<Threads>>>;

// The shared-memory side of ldmatrix and stmatrix: lane 8j + r has row r of matrix j. Spare lanes repeat the others.
template <int Count, int Packed = 2>
using MatrixRows = Layout<Shape<Shape<_8, Int<Count>, Int<4 / Count>>, Shape<Int<Packed>, _4>>,
                          Stride<Stride<_4, Int<32 * Packed>, _0>, Stride<_32, _1>>>;
template <int Count>
using TransposedMatrixRows =
    Layout<Shape<Shape<_2, _4, Int<Count>, Int<4 / Count>>, _8>, Stride<Stride<_32, _1, _64, _0>, _4>>;

}  // namespace weft::fragment
