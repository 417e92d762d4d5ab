// The cast reaches the gaps between the elements of %m, and the offset is also used as a number.
!gaps = memref<4xf32, strided<[2], offset: ?>>
!run = memref<4xf32, strided<[1], offset: ?>>
!m = memref<4xf32>
func.func private @g(%m: !gaps, %o: !m) -> index {
  %base, %offset, %size, %stride = memref.extract_strided_metadata %m : !gaps -> memref<f32>, index, index, index
  %run = memref.reinterpret_cast %base to offset: [%offset], sizes: [4], strides: [1] : memref<f32> to !run
  %t = memref.alloc() : !m
  linalg.add ins(%run, %run : !run, !run) outs(%t : !m)
  linalg.mul ins(%t, %t : !m, !m) outs(%m : !gaps)
  linalg.copy ins(%run : !run) outs(%o : !m)
  %first = memref.load %base[] : memref<f32>
  affine.store %first, %o[0] : !m
  return %offset : index
}
func.func @f(%a: memref<12xf32>, %o: !m) -> index {
  %part = memref.subview %a[3] [4] [2] : memref<12xf32> to memref<4xf32, strided<[2], offset: 3>>
  %m = memref.cast %part : memref<4xf32, strided<[2], offset: 3>> to !gaps
  %offset = call @g(%m, %o) : (!gaps, !m) -> index
  return %offset : index
}
