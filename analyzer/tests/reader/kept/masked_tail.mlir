// The last vector of each loop is cut short: by a mask in the first, and by the end of the array in the second.
func.func @masked_tail(%x: memref<100xf32>, %y: memref<100xf32>) {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c100 = arith.constant 100 : index
  %pad = arith.constant 1.0 : f32
  %t = memref.alloc() : memref<100xf32>
  scf.for %i = %c0 to %c100 step %c8 {
    %left = arith.subi %c100, %i : index
    %mask = vector.create_mask %left : vector<8xi1>
    %a = vector.transfer_read %x[%i], %pad, %mask {in_bounds = [true]} : memref<100xf32>, vector<8xf32>
    %b = arith.mulf %a, %a fastmath<nnan,contract> : vector<8xf32>
    vector.transfer_write %b, %t[%i], %mask {in_bounds = [true]} : vector<8xf32>, memref<100xf32>
  }
  scf.for %i = %c0 to %c100 step %c8 {
    %a = vector.transfer_read %t[%i], %pad : memref<100xf32>, vector<8xf32>
    %b = math.sqrt %a : vector<8xf32>
    vector.transfer_write %b, %y[%i] : vector<8xf32>, memref<100xf32>
  }
  memref.dealloc %t : memref<100xf32>
  return
}
