// No cast gives a buffer another memory space.
// Unjudged: @g has no body.
// Lacks: bufferization.to_buffer %y
func.func private @g(memref<8xf32, 1>)
func.func @f(%a: tensor<8xf32>) {
  %x = arith.mulf %a, %a : tensor<8xf32>
  %y = arith.addf %x, %x : tensor<8xf32>
  %m = bufferization.to_buffer %y read_only : tensor<8xf32> to memref<8xf32, 1>
  call @g(%m) : (memref<8xf32, 1>) -> ()
  return
}
