// The call counts its iterations, and uses the loop's variable. The producer runs one step ahead of it.
// Nests: 1
func.func @call_in_consumer(%A: memref<16xf32>, %B: memref<16xf32>, %total: memref<f32>) {
  %T = memref.alloc() : memref<16xf32>
  affine.for %i = 0 to 16 {
    %0 = affine.load %A[%i] : memref<16xf32>
    %1 = arith.negf %0 : f32
    affine.store %1, %T[%i] : memref<16xf32>
  }
  affine.for %j = 1 to 15 {
    %2 = affine.load %T[%j - 1] : memref<16xf32>
    %3 = affine.load %T[%j + 1] : memref<16xf32>
    %4 = arith.subf %3, %2 : f32
    func.call @add_and_note(%total, %4, %B, %j) : (memref<f32>, f32, memref<16xf32>, index) -> ()
  }
  return
}

func.func private @add_and_note(%total: memref<f32>, %x: f32, %notes: memref<16xf32>, %at: index) {
  %0 = affine.load %total[] : memref<f32>
  %1 = arith.addf %0, %x : f32
  affine.store %1, %total[] : memref<f32>
  memref.store %1, %notes[%at] : memref<16xf32>
  return
}
