// What --one-shot-bufferize=bufferize-function-boundaries --expand-strided-metadata gives.
// Prints: affine.load %arg0[%i0 + 2]
// Lacks: linalg.
#map = affine_map<()[s0, s1] -> (s0 + s1 * 2)>
func.func private @g(%arg0: memref<8xf32, strided<[?], offset: ?>>) -> memref<4xf32> {
  %base_buffer, %offset, %sizes, %strides = memref.extract_strided_metadata %arg0 : memref<8xf32, strided<[?], offset: ?>> -> memref<f32>, index, index, index
  %0 = affine.apply #map()[%offset, %strides]
  %reinterpret_cast = memref.reinterpret_cast %base_buffer to offset: [%0], sizes: [4], strides: [%strides] : memref<f32> to memref<4xf32, strided<[?], offset: ?>>
  %alloc = memref.alloc() {alignment = 64 : i64} : memref<4xf32>
  linalg.add ins(%reinterpret_cast, %reinterpret_cast : memref<4xf32, strided<[?], offset: ?>>, memref<4xf32, strided<[?], offset: ?>>) outs(%alloc : memref<4xf32>)
  %alloc_0 = memref.alloc() {alignment = 64 : i64} : memref<4xf32>
  linalg.mul ins(%alloc, %alloc : memref<4xf32>, memref<4xf32>) outs(%alloc_0 : memref<4xf32>)
  return %alloc_0 : memref<4xf32>
}
func.func @f(%arg0: memref<8xf32>, %arg1: memref<4xf32>) {
  %cast = memref.cast %arg0 : memref<8xf32> to memref<8xf32, strided<[?], offset: ?>>
  %0 = call @g(%cast) : (memref<8xf32, strided<[?], offset: ?>>) -> memref<4xf32>
  memref.copy %0, %arg1 : memref<4xf32> to memref<4xf32>
  return
}
