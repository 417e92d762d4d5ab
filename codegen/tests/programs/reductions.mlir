// The sum of each column, and then the largest of all elements, of a matrix too large for one work-group.
#all = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>
#none = affine_map<(i, j) -> ()>
func.func @reductions(%x: memref<1031x68xf32>, %y: memref<523x2011xf32>, %sums: memref<68xf32>, %peak: memref<f32>,
                      %z: memref<4099x256xf32>, %tall: memref<256xf32>) {
  linalg.generic {indexing_maps = [#all, #column], iterator_types = ["reduction", "parallel"]}
      ins(%x : memref<1031x68xf32>) outs(%sums : memref<68xf32>) {
  ^bb0(%value: f32, %old: f32):
    %new = arith.addf %old, %value : f32
    linalg.yield %new : f32
  }
  linalg.generic {indexing_maps = [#all, #none], iterator_types = ["reduction", "reduction"]}
      ins(%y : memref<523x2011xf32>) outs(%peak : memref<f32>) {
  ^bb0(%value: f32, %old: f32):
    %new = arith.maximumf %old, %value : f32
    linalg.yield %new : f32
  }
  linalg.generic {indexing_maps = [#all, #column], iterator_types = ["reduction", "parallel"]}
      ins(%z : memref<4099x256xf32>) outs(%tall : memref<256xf32>) {
  ^bb0(%value: f32, %old: f32):
    %new = arith.addf %old, %value : f32
    linalg.yield %new : f32
  }
  return
}
