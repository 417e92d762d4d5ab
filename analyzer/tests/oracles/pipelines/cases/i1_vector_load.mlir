// The vector is the bits of one byte.
func.func @f(%m: memref<4x8xi1>, %o: memref<4x8xf32>, %p: memref<4x8xf32>) {
  %c0 = arith.constant 0 : index
  affine.for %i = 0 to 4 {
    %c = vector.load %m[%i, %c0] : memref<4x8xi1>, vector<8xi1>
    %v = arith.uitofp %c : vector<8xi1> to vector<8xf32>
    vector.store %v, %o[%i, %c0] : memref<4x8xf32>, vector<8xf32>
  }
  linalg.copy ins(%o : memref<4x8xf32>) outs(%p : memref<4x8xf32>)
  return
}
