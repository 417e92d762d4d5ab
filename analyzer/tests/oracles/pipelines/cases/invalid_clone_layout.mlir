// No cast gives a row-major buffer the layout of the clone.
// Unjudged: LLVM lowers no such clone.
// Lacks: linalg.
func.func private @g(memref<4xf32, strided<[2]>>)
func.func @f(%a: memref<8xf32>, %b: memref<8xf32>) {
  linalg.add ins(%a, %a : memref<8xf32>, memref<8xf32>) outs(%b : memref<8xf32>)
  linalg.mul ins(%b, %b : memref<8xf32>, memref<8xf32>) outs(%a : memref<8xf32>)
  %s = memref.subview %a[0] [4] [2] : memref<8xf32> to memref<4xf32, strided<[2]>>
  %c = bufferization.clone %s : memref<4xf32, strided<[2]>> to memref<4xf32, strided<[2]>>
  call @g(%c) : (memref<4xf32, strided<[2]>>) -> ()
  return
}
