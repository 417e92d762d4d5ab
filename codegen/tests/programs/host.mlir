// A loop whose count is in memory, a constant, a scalar, and an argument that is returned.
memref.global "private" constant @weights : memref<3xf32> = dense<[0.25, 0.5, 0.125]>
func.func @host(%count: memref<i32>, %gain: f32, %a: memref<17001xf32>) -> memref<17001xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %weights = memref.get_global @weights : memref<3xf32>
  %loaded = memref.load %count[] : memref<i32>
  %extra = arith.index_cast %loaded : i32 to index
  %steps = arith.addi %extra, %c2 : index
  %b = memref.alloc() : memref<16999xf32>
  scf.for %t = %c0 to %steps step %c1 {
    affine.for %i = 0 to 16999 {
      %left = affine.load %a[%i] : memref<17001xf32>
      %right = affine.load %a[%i + 2] : memref<17001xf32>
      %weight = affine.load %weights[%i mod 3] : memref<3xf32>
      %sum = arith.addf %left, %right : f32
      %mixed = arith.mulf %sum, %weight : f32
      affine.store %mixed, %b[%i] : memref<16999xf32>
    }
    affine.for %i = 0 to 16999 {
      %value = affine.load %b[%i] : memref<16999xf32>
      %scaled = arith.mulf %value, %gain : f32
      affine.store %scaled, %a[%i + 1] : memref<17001xf32>
    }
  }
  memref.dealloc %b : memref<16999xf32>
  return %a : memref<17001xf32>
}
