// The only effect is on a global.
memref.global @G : memref<8xf32> = dense<0.0>
func.func @f(%a: memref<8xf32>) {
  %g = memref.get_global @G : memref<8xf32>
  linalg.add ins(%a, %a : memref<8xf32>, memref<8xf32>) outs(%g : memref<8xf32>)
  return
}
