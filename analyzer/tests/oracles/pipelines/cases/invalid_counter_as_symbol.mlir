// The view that @g takes needs %i as a symbol, which the variable of an `affine.for` cannot be.
!m = memref<64xf32>
!row = memref<2xf32, strided<[1], offset: ?>>
func.func private @g(%row: !row) {
  linalg.add ins(%row, %row : !row, !row) outs(%row : !row)
  return
}
func.func @f(%a: !m, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  scf.for %i = %c0 to %c4 step %c1 {
    %start = affine.apply affine_map<()[s0, s1] -> (s0 * s1)>()[%i, %n]
    %row = memref.subview %a[%start] [2] [1] : !m to !row
    func.call @g(%row) : (!row) -> ()
  }
  return
}
