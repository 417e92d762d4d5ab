// Each step sums a longer stretch, so its partial results need more room than the step before.
func.func @growing(%x: memref<?xf32>, %steps: index) {
  %zero = arith.constant 0.0 : f32
  %alloca = memref.alloca() : memref<f32>
  affine.for %t = 0 to %steps {
    affine.store %zero, %alloca[] : memref<f32>
    affine.for %i = 0 to affine_map<(t) -> (t * 20000 + 1)>(%t) {
      %old = affine.load %alloca[] : memref<f32>
      %value = affine.load %x[%i] : memref<?xf32>
      %size = math.absf %value : f32
      %new = arith.addf %old, %size : f32
      affine.store %new, %alloca[] : memref<f32>
    }
    %sum = affine.load %alloca[] : memref<f32>
    affine.store %sum, %x[%t] : memref<?xf32>
  }
  return
}
