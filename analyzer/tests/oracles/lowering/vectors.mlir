func.func @ragged_strips(%x: memref<21xf32>, %y: memref<21xf32>, %pad: f32) -> f32 {
  %sum = affine.for %i = 0 to 21 step 8 iter_args(%s = %pad) -> f32 {
    %v = vector.transfer_read %x[%i], %pad : memref<21xf32>, vector<8xf32>
    %w = arith.mulf %v, %v : vector<8xf32>
    vector.transfer_write %w, %y[%i] : vector<8xf32>, memref<21xf32>
    %t = vector.reduction <add>, %w, %s : vector<8xf32> into f32
    affine.yield %t : f32
  }
  return %sum : f32
}
// -----
func.func @permuted_transfers(%x: memref<5x6xf32>, %y: memref<6x5xf32>, %z: memref<4x3xf32>, %pad: f32) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %v = vector.transfer_read %x[%c2, %c0], %pad {permutation_map = affine_map<(i, j) -> (j, i)>} : memref<5x6xf32>, vector<6x4xf32>
  vector.transfer_write %v, %y[%c0, %c0] {in_bounds = [true, true]} : vector<6x4xf32>, memref<6x5xf32>
  %b = vector.transfer_read %x[%c0, %c2], %pad {in_bounds = [true, true], permutation_map = affine_map<(i, j) -> (0, i)>}
    : memref<5x6xf32>, vector<4x3xf32>
  vector.transfer_write %b, %z[%c0, %c0] : vector<4x3xf32>, memref<4x3xf32>
  return
}
// -----
func.func @masks(%x: memref<4x8xf32>, %y: memref<4x8xf32>, %z: memref<8xf32>, %n: index, %pad: f32) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %box = vector.create_mask %c3, %n : vector<4x8xi1>
  %v = vector.mask %box { vector.transfer_read %x[%c0, %c0], %pad : memref<4x8xf32>, vector<4x8xf32> } : vector<4x8xi1> -> vector<4x8xf32>
  %corner = vector.constant_mask [4, 6] : vector<4x8xi1>
  vector.transfer_write %v, %y[%c0, %c0], %corner : vector<4x8xf32>, memref<4x8xf32>
  %row = vector.load %x[%c3, %c0] : memref<4x8xf32>, vector<8xf32>
  %old = vector.load %z[%c0] : memref<8xf32>, vector<8xf32>
  %more = arith.cmpf ogt, %row, %old : vector<8xf32>
  %first = vector.maskedload %x[%c0, %c0], %more, %row : memref<4x8xf32>, vector<8xi1>, vector<8xf32> into vector<8xf32>
  %head = vector.create_mask %n : vector<8xi1>
  vector.maskedstore %z[%c0], %head, %first : memref<8xf32>, vector<8xi1>, vector<8xf32>
  return
}
// -----
func.func @gather(%x: memref<12xf32>, %ids: memref<4xi32>, %y: memref<4xf32>) {
  %c0 = arith.constant 0 : index
  %c5 = arith.constant 5 : index
  %at = vector.load %ids[%c0] : memref<4xi32>, vector<4xi32>
  %old = vector.load %y[%c0] : memref<4xf32>, vector<4xf32>
  %mask = vector.constant_mask [3] : vector<4xi1>
  %v = vector.gather %x[%c5][%at], %mask, %old : memref<12xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.store %v, %y[%c0] : memref<4xf32>, vector<4xf32>
  return
}
// -----
func.func @moving_lanes(%x: tensor<4x6xf32>, %y: tensor<6x4xf32>, %z: tensor<5xf32>, %s: f32) -> (tensor<6x4xf32>, tensor<5xf32>) {
  %c0 = arith.constant 0 : index
  %v = vector.transfer_read %x[%c0, %c0], %s : tensor<4x6xf32>, vector<4x6xf32>
  %row = vector.extract %v[2] : vector<6xf32> from vector<4x6xf32>
  %one = vector.extract %v[1, 3] : f32 from vector<4x6xf32>
  %mended = vector.insert %one, %row[4] : f32 into vector<6xf32>
  %w = vector.insert %mended, %v[0] : vector<6xf32> into vector<4x6xf32>
  %part = vector.extract_strided_slice %v {offsets = [1, 2], sizes = [2, 3], strides = [1, 1]} : vector<4x6xf32> to vector<2x3xf32>
  %u = vector.insert_strided_slice %part, %w {offsets = [2, 0], strides = [1, 1]} : vector<2x3xf32> into vector<4x6xf32>
  %wide = vector.broadcast %mended : vector<6xf32> to vector<4x6xf32>
  %sum = arith.addf %u, %wide : vector<4x6xf32>
  %t = vector.transpose %sum, [1, 0] : vector<4x6xf32> to vector<6x4xf32>
  %r = vector.transfer_write %t, %y[%c0, %c0] : vector<6x4xf32>, tensor<6x4xf32>
  %flat = vector.shape_cast %part : vector<2x3xf32> to vector<6xf32>
  %mixed = vector.shuffle %flat, %mended [5, 10, 0, 6, 2] : vector<6xf32>, vector<6xf32>
  %q = vector.transfer_write %mixed, %z[%c0] : vector<5xf32>, tensor<5xf32>
  return %r, %q : tensor<6x4xf32>, tensor<5xf32>
}
// -----
func.func @reductions(%x: memref<3x20xf32>, %y: memref<3xf32>, %z: memref<20xf32>, %s: f32) -> (f32, f32) {
  %c0 = arith.constant 0 : index
  %v = vector.transfer_read %x[%c0, %c0], %s : memref<3x20xf32>, vector<3x20xf32>
  %rows = vector.load %y[%c0] : memref<3xf32>, vector<3xf32>
  %columns = vector.load %z[%c0] : memref<20xf32>, vector<20xf32>
  %a = vector.multi_reduction <add>, %v, %rows [1] : vector<3x20xf32> to vector<3xf32>
  %b = vector.multi_reduction <maximumf>, %v, %columns [0] : vector<3x20xf32> to vector<20xf32>
  vector.store %a, %y[%c0] : memref<3xf32>, vector<3xf32>
  vector.store %b, %z[%c0] : memref<20xf32>, vector<20xf32>
  %least = vector.reduction <minnumf>, %b : vector<20xf32> into f32
  %product = vector.reduction <mul>, %a : vector<3xf32> into f32
  return %least, %product : f32, f32
}
// -----
func.func @integer_products(%a: memref<5x3xi32>, %b: memref<4x3xi32>, %c: memref<5x4xi32>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %x = vector.transfer_read %a[%c0, %c0], %zero : memref<5x3xi32>, vector<5x3xi32>
  %y = vector.transfer_read %b[%c0, %c0], %zero : memref<4x3xi32>, vector<4x3xi32>
  %z = vector.transfer_read %c[%c0, %c0], %zero : memref<5x4xi32>, vector<5x4xi32>
  %p = vector.contract {
      indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>],
      iterator_types = ["parallel", "parallel", "reduction"]} %x, %y, %z : vector<5x3xi32>, vector<4x3xi32> into vector<5x4xi32>
  %count = vector.step : vector<5xindex>
  %left = arith.index_cast %count : vector<5xindex> to vector<5xi32>
  %right = arith.constant dense<[3, -1, 4, 1]> : vector<4xi32>
  %q = vector.outerproduct %left, %right, %p {kind = #vector.kind<maxsi>} : vector<5xi32>, vector<4xi32>
  vector.transfer_write %q, %c[%c0, %c0] : vector<5x4xi32>, memref<5x4xi32>
  return
}
// -----
func.func @float_products(%a: memref<5x3xf32>, %b: memref<3x4xf32>, %c: memref<5x4xf32>, %s: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %x = vector.transfer_read %a[%c0, %c0], %s : memref<5x3xf32>, vector<5x3xf32>
  %y = vector.transfer_read %b[%c0, %c0], %s : memref<3x4xf32>, vector<3x4xf32>
  %z = vector.transfer_read %c[%c0, %c0], %s : memref<5x4xf32>, vector<5x4xf32>
  %p = vector.contract {
      indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>],
      iterator_types = ["parallel", "parallel", "reduction"]} %x, %y, %z : vector<5x3xf32>, vector<3x4xf32> into vector<5x4xf32>
  vector.transfer_write %p, %c[%c0, %c0] : vector<5x4xf32>, memref<5x4xf32>
  %u = vector.extract %y[0] : vector<4xf32> from vector<3x4xf32>
  %v = vector.extract %y[1] : vector<4xf32> from vector<3x4xf32>
  %dot = vector.contract {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>],
      iterator_types = ["reduction"]} %u, %v, %s : vector<4xf32>, vector<4xf32> into f32
  return %dot : f32
}
// -----
// The factors are powers of two, since LLVM rounds the product only on a processor that cannot fuse it.
func.func @carried_vectors(%x: memref<16xf32>, %y: memref<4xf32>) {
  %c0 = arith.constant 0 : index
  %scale = arith.constant dense<[0.5, 2.0, 4.0, -1.0]> : vector<4xf32>
  %first = vector.load %y[%c0] : memref<4xf32>, vector<4xf32>
  %r:2 = affine.for %i = 0 to 16 step 4 iter_args(%a = %first, %b = %scale) -> (vector<4xf32>, vector<4xf32>) {
    %v = affine.vector_load %x[%i] : memref<16xf32>, vector<4xf32>
    %sum = vector.fma %v, %scale, %b : vector<4xf32>
    affine.yield %sum, %a : vector<4xf32>, vector<4xf32>
  }
  affine.vector_store %r#0, %y[0] : memref<4xf32>, vector<4xf32>
  affine.vector_store %r#1, %x[3] : memref<16xf32>, vector<4xf32>
  return
}
