// The middle nest overwrites a cell only if the data says so.
// Nests: 1
func.func @conditional_store(%A: memref<16xf32>, %B: memref<16xf32>) {
  %one = arith.constant 1.0 : f32
  %half = arith.constant 0.5 : f32
  %T = memref.alloc() : memref<16xf32>
  affine.for %i = 0 to 16 {
    affine.store %one, %T[%i] : memref<16xf32>
  }
  affine.for %i = 0 to 16 {
    %a = affine.load %A[%i] : memref<16xf32>
    %big = arith.cmpf ogt, %a, %half : f32
    scf.if %big {
      memref.store %a, %T[%i] : memref<16xf32>
    }
  }
  affine.for %i = 0 to 15 {
    %0 = affine.load %T[%i + 1] : memref<16xf32>
    %1 = affine.load %T[%i] : memref<16xf32>
    %2 = arith.subf %0, %1 : f32
    %3 = arith.mulf %2, %half : f32
    affine.store %3, %B[%i] : memref<16xf32>
  }
  return
}
