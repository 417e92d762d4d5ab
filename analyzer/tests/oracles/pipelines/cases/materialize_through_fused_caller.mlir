// The caller is fused too, and must still give @g the memory of %m.
// Lacks: linalg.
!t = tensor<8xf32>
!m = memref<8xf32>
func.func private @g(%out: !t, %a: !t) -> !t {
  %x = arith.addf %a, %a : !t
  %part = tensor.extract_slice %x[1] [4] [1] : !t to tensor<4xf32>
  %y = arith.mulf %part, %part : tensor<4xf32>
  %place = tensor.extract_slice %out[2] [4] [1] : !t to tensor<4xf32>
  %r = bufferization.materialize_in_destination %y in %place : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %x : !t
}
func.func @f(%m: !m, %o: !m, %a: !t) {
  %t = bufferization.to_tensor %m restrict writable : !m to !t
  %r = call @g(%t, %a) : (!t, !t) -> !t
  linalg.add ins(%m, %m : !m, !m) outs(%o : !m)
  linalg.mul ins(%o, %o : !m, !m) outs(%o : !m)
  return
}
