// Innermost loops that update one element.
func.func @rows(%A: memref<6x8xf32>, %sums: memref<6xf32>, %last: memref<6xf32>, %n: index) {
  %c8 = arith.constant 8 : index
  %end = arith.minsi %n, %c8 : index
  affine.for %i = 0 to 6 {
    affine.for %j = 0 to %end {
      %0 = affine.load %A[%i, %j] : memref<6x8xf32>
      %1 = affine.load %sums[%i] : memref<6xf32>
      %2 = arith.addf %1, %0 : f32
      affine.store %2, %sums[%i] : memref<6xf32>
      affine.if affine_set<(d0) : (d0 mod 2 == 0)>(%j) {
        %3 = affine.load %sums[%i] : memref<6xf32>
        affine.store %3, %last[%i] : memref<6xf32>
        affine.store %0, %sums[%i] : memref<6xf32>
      }
    }
  }
  return
}

// The loop also reads the element under another subscript.
func.func @passes_its_own_total(%A: memref<8xf32>) {
  affine.for %i = 0 to 8 {
    %0 = affine.load %A[3] : memref<8xf32>
    %1 = affine.load %A[%i] : memref<8xf32>
    %2 = arith.addf %0, %1 : f32
    affine.store %2, %A[3] : memref<8xf32>
  }
  return
}
