// Two paths from one producer need different shifts.
// Nests: 1
func.func @diamond_with_offsets(%A: memref<24xf32>, %D: memref<16xf32>) {
  %two = arith.constant 2.0 : f32
  %half = arith.constant 0.5 : f32
  %T = memref.alloc() : memref<24xf32>
  %U = memref.alloc() : memref<20xf32>
  %V = memref.alloc() : memref<18xf32>
  affine.for %i = 0 to 24 {
    %0 = affine.load %A[%i] : memref<24xf32>
    %1 = arith.mulf %0, %two : f32
    affine.store %1, %T[%i] : memref<24xf32>
  }
  affine.for %i = 0 to 20 {
    %2 = affine.load %T[%i] : memref<24xf32>
    %3 = affine.load %T[%i + 4] : memref<24xf32>
    %4 = arith.subf %2, %3 : f32
    affine.store %4, %U[%i] : memref<20xf32>
  }
  affine.for %i = 0 to 18 {
    %5 = affine.load %T[%i + 1] : memref<24xf32>
    %6 = arith.mulf %5, %half : f32
    affine.store %6, %V[%i] : memref<18xf32>
  }
  affine.for %i = 0 to 16 {
    %7 = affine.load %U[%i + 3] : memref<20xf32>
    %8 = affine.load %V[%i + 2] : memref<18xf32>
    %9 = arith.addf %7, %8 : f32
    %10 = affine.load %T[%i] : memref<24xf32>
    %11 = arith.subf %9, %10 : f32
    affine.store %11, %D[%i] : memref<16xf32>
  }
  return
}
