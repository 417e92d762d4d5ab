// The producer writes each cell four times, and the consumer needs the last value.
// Nests: 1
func.func @last_writer_wins(%A: memref<32xf32>, %B: memref<8xf32>) {
  %two = arith.constant 2.0 : f32
  %one = arith.constant 1.0 : f32
  %T = memref.alloc() : memref<8xf32>
  affine.for %i = 0 to 32 {
    %0 = affine.load %A[%i] : memref<32xf32>
    %1 = arith.mulf %0, %two : f32
    affine.store %1, %T[%i floordiv 4] : memref<8xf32>
  }
  affine.for %i = 0 to 8 {
    %2 = affine.load %T[%i] : memref<8xf32>
    %3 = arith.addf %2, %one : f32
    affine.store %3, %B[%i] : memref<8xf32>
  }
  return
}
