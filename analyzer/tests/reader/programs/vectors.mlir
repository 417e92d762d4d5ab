// Vectors that pass between operations that keep their text and loops that are written anew.
func.func private @squared(%v: vector<32xf32>) -> vector<32xf32> {
  %0 = arith.mulf %v, %v : vector<32xf32>
  return %0 : vector<32xf32>
}

func.func @through_calls(%A: memref<4x32xf32>, %B: memref<32xf32>) {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1.0> : vector<32xf32>
  %sum = affine.for %i = 0 to 4 iter_args(%acc = %ones) -> vector<32xf32> {
    %a = vector.load %A[%i, %c0] : memref<4x32xf32>, vector<32xf32>
    %b = func.call @squared(%a) : (vector<32xf32>) -> vector<32xf32>
    %c = arith.addf %acc, %b : vector<32xf32>
    affine.yield %c : vector<32xf32>
  }
  vector.store %sum, %B[%c0] : memref<32xf32>, vector<32xf32>
  return
}

func.func @short(%A: memref<10xf32>, %B: memref<12xf32>) {
  %pad = arith.constant 0.5 : f32
  %steps = arith.constant dense<[0.1, 0.7, 1.3, 1.9]> : vector<4xf32>
  affine.for %i = 0 to 12 step 4 {
    %a = vector.transfer_read %A[%i], %pad : memref<10xf32>, vector<4xf32>
    %b = vector.fma %a, %steps, %a : vector<4xf32>
    vector.store %b, %B[%i] : memref<12xf32>, vector<4xf32>
  }
  return
}
