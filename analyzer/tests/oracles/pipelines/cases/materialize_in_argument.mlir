// @g is bound to write the memory of %out, which is %m.
// Lacks: arith.addf %a, %a
func.func private @g(%out: tensor<8xf32>, %a: tensor<8xf32>) -> tensor<8xf32> {
  %x = arith.addf %a, %a : tensor<8xf32>
  %y = arith.mulf %x, %x : tensor<8xf32>
  %r = bufferization.materialize_in_destination %y in %out : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  return %r : tensor<8xf32>
}
func.func @f(%m: memref<8xf32>, %a: tensor<8xf32>) {
  %t = bufferization.to_tensor %m restrict writable : memref<8xf32> to tensor<8xf32>
  %r = call @g(%t, %a) : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  return
}
