// A `conv_1d` has no strides, so the attribute means nothing.
func.func @f(%a: memref<12xf32>, %k: memref<3xf32>, %o: memref<4xf32>) {
  linalg.conv_1d {strides = dense<2> : tensor<1xi64>} ins(%a, %k : memref<12xf32>, memref<3xf32>) outs(%o : memref<4xf32>)
  linalg.add ins(%o, %o : memref<4xf32>, memref<4xf32>) outs(%o : memref<4xf32>)
  return
}
