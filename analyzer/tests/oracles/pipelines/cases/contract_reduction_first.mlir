// With the reduction outermost, LLVM starts each sum from the accumulator.
func.func @f(%a: memref<8x4x4xf32>, %b: memref<8x4x4xf32>, %c: memref<8x4x4xf32>, %o: memref<8x4x4xf32>) {
  %c0 = arith.constant 0 : index
  %z = arith.constant 0.0 : f32
  affine.for %i = 0 to 8 {
    %x = vector.transfer_read %a[%i, %c0, %c0], %z {in_bounds = [true, true]} : memref<8x4x4xf32>, vector<4x4xf32>
    %y = vector.transfer_read %b[%i, %c0, %c0], %z {in_bounds = [true, true]} : memref<8x4x4xf32>, vector<4x4xf32>
    %w = vector.transfer_read %c[%i, %c0, %c0], %z {in_bounds = [true, true]} : memref<8x4x4xf32>, vector<4x4xf32>
    %r = vector.contract {indexing_maps = [affine_map<(k,m,n)->(m,k)>, affine_map<(k,m,n)->(k,n)>, affine_map<(k,m,n)->(m,n)>], iterator_types = ["reduction","parallel","parallel"]} %x, %y, %w : vector<4x4xf32>, vector<4x4xf32> into vector<4x4xf32>
    vector.transfer_write %r, %c[%i, %c0, %c0] {in_bounds = [true, true]} : vector<4x4xf32>, memref<8x4x4xf32>
  }
  linalg.copy ins(%c : memref<8x4x4xf32>) outs(%o : memref<8x4x4xf32>)
  return
}
