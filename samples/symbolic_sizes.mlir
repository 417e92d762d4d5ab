// Sizes may be unknown: the fused program is right for every %rows and %columns.
// Give them values for costs and runs with `--param rows=30 --param columns=50`.
func.func @symbolic_sizes(%rows: index, %columns: index, %x: memref<?x?xf32>, %norms: memref<?xf32>) {
  %zero = arith.constant 0.0 : f32
  %squares = memref.alloc(%rows, %columns) : memref<?x?xf32>
  affine.for %i = 0 to %rows {
    affine.for %j = 0 to %columns {
      %value = affine.load %x[%i, %j] : memref<?x?xf32>
      %square = arith.mulf %value, %value : f32
      affine.store %square, %squares[%i, %j] : memref<?x?xf32>
    }
  }
  affine.for %i = 0 to %rows {
    %total = affine.for %j = 0 to %columns iter_args(%so_far = %zero) -> f32 {
      %square = affine.load %squares[%i, %j] : memref<?x?xf32>
      %sum = arith.addf %so_far, %square : f32
      affine.yield %sum : f32
    }
    %norm = math.sqrt %total : f32
    affine.store %norm, %norms[%i] : memref<?xf32>
  }
  memref.dealloc %squares : memref<?x?xf32>
  return
}
