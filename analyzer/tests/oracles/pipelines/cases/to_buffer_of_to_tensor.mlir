// %b is %m.
func.func @f(%m: memref<8xf32>, %a: memref<8xf32>) {
  %t = bufferization.to_tensor %m restrict writable : memref<8xf32> to tensor<8xf32>
  %b = bufferization.to_buffer %t : tensor<8xf32> to memref<8xf32>
  linalg.add ins(%a, %a : memref<8xf32>, memref<8xf32>) outs(%b : memref<8xf32>)
  linalg.mul ins(%b, %b : memref<8xf32>, memref<8xf32>) outs(%a : memref<8xf32>)
  return
}
