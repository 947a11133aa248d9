#pragma once

namespace boxscore::simd {

struct QuadKernels {
  // The area inside two outlines of four corners each, the second moved by (shift_x, shift_y). They
  // are wound the same way and do not cross themselves. Every target gives the same bits.
  double (*shared_area)(const double* a_x, const double* a_y, const double* b_x, const double* b_y,
                        double shift_x, double shift_y);

  static const QuadKernels baseline, avx2, avx512;
};

}  // namespace boxscore::simd
