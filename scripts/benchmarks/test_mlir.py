"""The benchmarks' figures rest on these readings of MLIR text."""

import unittest

from . import judge, mlir

PROGRAM = """module {
  func.func @f(%arg0: memref<8xf32>, %arg1: index) {
    %alloc = memref.alloc(%arg1) : memref<?x3xf64>
    %alloca = memref.alloca() : memref<2xvector<4x2xf16>>
    affine.for %arg2 = 0 to 8 {
      %cell = memref.alloca() : memref<index>
      affine.for %arg3 = 0 to 8 {
      }
    }
    affine.if affine_set<()[s0] : (s0 >= 0)>()[%arg1] {
      %0 = affine.for %arg2 = 0 to 8 iter_args(%arg3 = %arg1) -> (index) {
        affine.yield %arg3 : index
      }
    }
    memref.copy %arg0, %arg0 : memref<8xf32> to memref<8xf32>
    return
  }
}
"""


class Readings(unittest.TestCase):
    def test_only_outermost_nests_count_and_every_allocation_does(self) -> None:
        self.assertEqual(mlir.shape(PROGRAM), mlir.Shape(nests=3, scratch_bytes=128 * 3 * 8 + 2 * 8 * 2 + 8))

    def test_a_helper_is_not_held_against_a_trap(self) -> None:
        self.assertEqual(mlir.public_nests(PROGRAM.replace("@f", "private @g") + PROGRAM), 3)

    def test_a_resized_stencil_keeps_its_border(self) -> None:
        text = mlir.sample("blur", {37: 100, 53: 200})
        self.assertIn("(%image: memref<100x200xf32>, %out: memref<98x198xf32>)", text)
        self.assertIn("affine.for %y = 0 to 98 {\n    affine.for %x = 0 to 198 {", text)
        self.assertIn("%image[%y, %x + 2]", text)

    def test_programs_of_one_batch_get_names_of_their_own(self) -> None:
        self.assertTrue(judge.renamed(PROGRAM, 7).startswith("  func.func @p7_f("))
