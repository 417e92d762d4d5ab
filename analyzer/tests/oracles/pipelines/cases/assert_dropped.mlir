// An assertion outside all loops stays, though it tests data.
// Prints: cf.assert
// Unjudged: the assertion fails on seeded data.
func.func @f(%a: memref<8xf32>, %b: memref<8xf32>) {
  %c0 = arith.constant 0 : index
  %z = arith.constant 0.0 : f32
  %v = memref.load %a[%c0] : memref<8xf32>
  %ok = arith.cmpf ogt, %v, %z : f32
  cf.assert %ok, "positive"
  linalg.add ins(%a, %a : memref<8xf32>, memref<8xf32>) outs(%b : memref<8xf32>)
  linalg.mul ins(%b, %b : memref<8xf32>, memref<8xf32>) outs(%a : memref<8xf32>)
  return
}
