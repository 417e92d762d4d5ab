// Tiles of a memref whose layout only the run knows, and a row of one whose strides are constants.
// Lacks: linalg.
!any = memref<4x6xf32, strided<[?, ?], offset: ?>>
!tile = memref<2x3xf32, strided<[?, ?], offset: ?>>
!gaps = memref<4x3xf32, strided<[12, 2], offset: 1>>
!row = memref<3xf32, strided<[2], offset: 25>>
func.func private @g(%m: !any, %n: !gaps, %o: memref<2x3xf32>) {
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %m : !any -> memref<f32>, index, index, index, index, index
  %start = affine.apply affine_map<()[s0, s1, s2] -> (s0 + s1 * 2 + s2)>()[%offset, %strides#0, %strides#1]
  %step = arith.addi %strides#1, %strides#1 : index
  %tile = memref.reinterpret_cast %base to offset: [%start], sizes: [2, 3], strides: [%strides#0, %step] : memref<f32> to !tile
  %other, %known:5 = memref.extract_strided_metadata %n : !gaps -> memref<f32>, index, index, index, index, index
  %row = memref.reinterpret_cast %other to offset: [25], sizes: [3], strides: [2] : memref<f32> to !row
  %t = memref.alloc() : memref<2x3xf32>
  linalg.broadcast ins(%row : !row) outs(%t : memref<2x3xf32>) dimensions = [0]
  linalg.mul ins(%t, %tile : memref<2x3xf32>, !tile) outs(%o : memref<2x3xf32>)
  return
}
func.func @f(%a: memref<8x7xf32>, %b: memref<4x12xf32>, %o: memref<2x3xf32>) {
  %part = memref.subview %a[1, 1] [4, 6] [2, 1] : memref<8x7xf32> to memref<4x6xf32, strided<[14, 1], offset: 8>>
  %m = memref.cast %part : memref<4x6xf32, strided<[14, 1], offset: 8>> to !any
  %n = memref.subview %b[0, 1] [4, 3] [1, 2] : memref<4x12xf32> to !gaps
  call @g(%m, %n, %o) : (!any, !gaps, memref<2x3xf32>) -> ()
  return
}
