// The first assertion follows the sum that it tests. The other two are inside a fused loop.
// Prints: "sum"
// Warns: this `cf.assert` is left out, like 1 more in @f
!m = memref<8xf32>
func.func @f(%a: !m, %b: !m) {
  %zero = arith.constant 0.0 : f32
  %t = memref.alloc() : !m
  affine.for %i = 0 to 8 {
    %v = affine.load %a[%i] : !m
    %is_number = arith.cmpf ord, %v, %v : f32
    cf.assert %is_number, "first"
    cf.assert %is_number, "second"
    %square = arith.mulf %v, %v : f32
    affine.store %square, %t[%i] : !m
  }
  %sum = affine.for %i = 0 to 8 iter_args(%s = %zero) -> f32 {
    %v = affine.load %t[%i] : !m
    %next = arith.addf %s, %v : f32
    affine.yield %next : f32
  }
  %is_positive = arith.cmpf ogt, %sum, %zero : f32
  cf.assert %is_positive, "sum"
  linalg.fill ins(%sum : f32) outs(%b : !m)
  return
}
