// `flang -fc1 -emit-fir -O2` (22.1) of these, without the attributes of the module:
//
//   subroutine smooth(x, y, s)               subroutine backwards(a, b)
//     real :: x(0:9), y(8), t(0:9), s          real :: a(:,:), b(4,3)
//     do i = 0, 9                              do j = 3, 1, -1
//       t(i) = x(i) * x(i)                       do i = 1, size(b, 1)
//     end do                                       b(i,j) = a(i,j) + j
//     do i = 1, 8                                end do
//       y(i) = t(i-1) + t(i+1)                 end do
//       if (y(i) > x(i)) s = s + y(i)          a(2:4,1) = b(1:3,2)
//     end do                                 end
//   end
func.func @_QPsmooth(%arg0: !fir.ref<!fir.array<10xf32>> {fir.bindc_name = "x"}, %arg1: !fir.ref<!fir.array<8xf32>> {fir.bindc_name = "y"}, %arg2: !fir.ref<f32> {fir.bindc_name = "s"}) {
  %c9 = arith.constant 9 : index
  %c1_i32 = arith.constant 1 : i32
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c10 = arith.constant 10 : index
  %c0 = arith.constant 0 : index
  %0 = fir.dummy_scope : !fir.dscope
  %1 = fir.alloca i32 {bindc_name = "i", uniq_name = "_QFsmoothEi"}
  %2 = fir.declare %1 {uniq_name = "_QFsmoothEi"} : (!fir.ref<i32>) -> !fir.ref<i32>
  %3 = fir.declare %arg2 dummy_scope %0 arg 3 {uniq_name = "_QFsmoothEs"} : (!fir.ref<f32>, !fir.dscope) -> !fir.ref<f32>
  %4 = fir.alloca !fir.array<10xf32> {bindc_name = "t", uniq_name = "_QFsmoothEt"}
  %5 = fir.shape_shift %c0, %c10 : (index, index) -> !fir.shapeshift<1>
  %6 = fir.declare %4(%5) {uniq_name = "_QFsmoothEt"} : (!fir.ref<!fir.array<10xf32>>, !fir.shapeshift<1>) -> !fir.ref<!fir.array<10xf32>>
  %7 = fir.embox %6(%5) : (!fir.ref<!fir.array<10xf32>>, !fir.shapeshift<1>) -> !fir.box<!fir.array<10xf32>>
  %8 = fir.declare %arg0(%5) dummy_scope %0 arg 1 {uniq_name = "_QFsmoothEx"} : (!fir.ref<!fir.array<10xf32>>, !fir.shapeshift<1>, !fir.dscope) -> !fir.ref<!fir.array<10xf32>>
  %9 = fir.embox %8(%5) : (!fir.ref<!fir.array<10xf32>>, !fir.shapeshift<1>) -> !fir.box<!fir.array<10xf32>>
  %10 = fir.shape %c8 : (index) -> !fir.shape<1>
  %11 = fir.declare %arg1(%10) dummy_scope %0 arg 2 {uniq_name = "_QFsmoothEy"} : (!fir.ref<!fir.array<8xf32>>, !fir.shape<1>, !fir.dscope) -> !fir.ref<!fir.array<8xf32>>
  %12 = fir.convert %c0 : (index) -> i32
  %13 = fir.do_loop %arg3 = %c0 to %c9 step %c1 iter_args(%arg4 = %12) -> (i32) {
    fir.store %arg4 to %2 : !fir.ref<i32>
    %16 = fir.load %2 : !fir.ref<i32>
    %17 = fir.convert %16 : (i32) -> i64
    %18 = fir.array_coor %8(%5) %17 : (!fir.ref<!fir.array<10xf32>>, !fir.shapeshift<1>, i64) -> !fir.ref<f32>
    %19 = fir.load %18 : !fir.ref<f32>
    %20 = arith.mulf %19, %19 fastmath<contract> : f32
    %21 = fir.array_coor %6(%5) %17 : (!fir.ref<!fir.array<10xf32>>, !fir.shapeshift<1>, i64) -> !fir.ref<f32>
    fir.store %20 to %21 : !fir.ref<f32>
    %22 = fir.convert %c1 : (index) -> i32
    %23 = fir.load %2 : !fir.ref<i32>
    %24 = arith.addi %23, %22 overflow<nsw> : i32
    fir.result %24 : i32
  }
  fir.store %13 to %2 : !fir.ref<i32>
  %14 = fir.convert %c1 : (index) -> i32
  %15 = fir.do_loop %arg3 = %c1 to %c8 step %c1 iter_args(%arg4 = %14) -> (i32) {
    fir.store %arg4 to %2 : !fir.ref<i32>
    %16 = fir.load %2 : !fir.ref<i32>
    %17 = arith.subi %16, %c1_i32 overflow<nsw> : i32
    %18 = fir.convert %17 : (i32) -> i64
    %19 = fir.array_coor %6(%5) %18 : (!fir.ref<!fir.array<10xf32>>, !fir.shapeshift<1>, i64) -> !fir.ref<f32>
    %20 = fir.load %19 : !fir.ref<f32>
    %21 = arith.addi %16, %c1_i32 overflow<nsw> : i32
    %22 = fir.convert %21 : (i32) -> i64
    %23 = fir.array_coor %6(%5) %22 : (!fir.ref<!fir.array<10xf32>>, !fir.shapeshift<1>, i64) -> !fir.ref<f32>
    %24 = fir.load %23 : !fir.ref<f32>
    %25 = arith.addf %20, %24 fastmath<contract> : f32
    %26 = fir.convert %16 : (i32) -> i64
    %27 = fir.array_coor %11(%10) %26 : (!fir.ref<!fir.array<8xf32>>, !fir.shape<1>, i64) -> !fir.ref<f32>
    fir.store %25 to %27 : !fir.ref<f32>
    %28 = fir.load %2 : !fir.ref<i32>
    %29 = fir.convert %28 : (i32) -> i64
    %30 = fir.array_coor %11(%10) %29 : (!fir.ref<!fir.array<8xf32>>, !fir.shape<1>, i64) -> !fir.ref<f32>
    %31 = fir.load %30 : !fir.ref<f32>
    %32 = fir.array_coor %8(%5) %29 : (!fir.ref<!fir.array<10xf32>>, !fir.shapeshift<1>, i64) -> !fir.ref<f32>
    %33 = fir.load %32 : !fir.ref<f32>
    %34 = arith.cmpf ogt, %31, %33 fastmath<contract> : f32
    fir.if %34 {
      %37 = fir.load %3 : !fir.ref<f32>
      %38 = fir.load %2 : !fir.ref<i32>
      %39 = fir.convert %38 : (i32) -> i64
      %40 = fir.array_coor %11(%10) %39 : (!fir.ref<!fir.array<8xf32>>, !fir.shape<1>, i64) -> !fir.ref<f32>
      %41 = fir.load %40 : !fir.ref<f32>
      %42 = arith.addf %37, %41 fastmath<contract> : f32
      fir.store %42 to %3 : !fir.ref<f32>
    }
    %35 = fir.load %2 : !fir.ref<i32>
    %36 = arith.addi %35, %14 overflow<nsw> : i32
    fir.result %36 : i32
  }
  fir.store %15 to %2 : !fir.ref<i32>
  return
}
func.func @_QPbackwards(%arg0: !fir.box<!fir.array<?x?xf32>> {fir.bindc_name = "a"}, %arg1: !fir.ref<!fir.array<4x3xf32>> {fir.bindc_name = "b"}) {
  %c-1 = arith.constant -1 : index
  %c2 = arith.constant 2 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %0 = fir.dummy_scope : !fir.dscope
  %1 = fir.declare %arg0 dummy_scope %0 arg 1 {uniq_name = "_QFbackwardsEa"} : (!fir.box<!fir.array<?x?xf32>>, !fir.dscope) -> !fir.box<!fir.array<?x?xf32>>
  %2 = fir.rebox %1 : (!fir.box<!fir.array<?x?xf32>>) -> !fir.box<!fir.array<?x?xf32>>
  %3 = fir.shape %c4, %c3 : (index, index) -> !fir.shape<2>
  %4 = fir.declare %arg1(%3) dummy_scope %0 arg 2 {uniq_name = "_QFbackwardsEb"} : (!fir.ref<!fir.array<4x3xf32>>, !fir.shape<2>, !fir.dscope) -> !fir.ref<!fir.array<4x3xf32>>
  %5 = fir.alloca i32 {bindc_name = "i", uniq_name = "_QFbackwardsEi"}
  %6 = fir.declare %5 {uniq_name = "_QFbackwardsEi"} : (!fir.ref<i32>) -> !fir.ref<i32>
  %7 = fir.alloca i32 {bindc_name = "j", uniq_name = "_QFbackwardsEj"}
  %8 = fir.declare %7 {uniq_name = "_QFbackwardsEj"} : (!fir.ref<i32>) -> !fir.ref<i32>
  %9 = fir.convert %c3 : (index) -> i32
  %10 = fir.do_loop %arg2 = %c3 to %c1 step %c-1 iter_args(%arg3 = %9) -> (i32) {
    fir.store %arg3 to %8 : !fir.ref<i32>
    %17 = fir.convert %c1 : (index) -> i32
    %18 = fir.do_loop %arg4 = %c1 to %c4 step %c1 iter_args(%arg5 = %17) -> (i32) {
      fir.store %arg5 to %6 : !fir.ref<i32>
      %22 = fir.load %6 : !fir.ref<i32>
      %23 = fir.convert %22 : (i32) -> i64
      %24 = fir.load %8 : !fir.ref<i32>
      %25 = fir.convert %24 : (i32) -> i64
      %26 = fir.array_coor %2 %23, %25 : (!fir.box<!fir.array<?x?xf32>>, i64, i64) -> !fir.ref<f32>
      %27 = fir.load %26 : !fir.ref<f32>
      %28 = fir.convert %24 : (i32) -> f32
      %29 = arith.addf %27, %28 fastmath<contract> : f32
      %30 = fir.array_coor %4(%3) %23, %25 : (!fir.ref<!fir.array<4x3xf32>>, !fir.shape<2>, i64, i64) -> !fir.ref<f32>
      fir.store %29 to %30 : !fir.ref<f32>
      %31 = fir.load %6 : !fir.ref<i32>
      %32 = arith.addi %31, %17 overflow<nsw> : i32
      fir.result %32 : i32
    }
    fir.store %18 to %6 : !fir.ref<i32>
    %19 = fir.convert %c-1 : (index) -> i32
    %20 = fir.load %8 : !fir.ref<i32>
    %21 = arith.addi %20, %19 overflow<nsw> : i32
    fir.result %21 : i32
  }
  fir.store %10 to %8 : !fir.ref<i32>
  %11 = fir.shape %c3 : (index) -> !fir.shape<1>
  %12 = fir.array_coor %4(%3) %c1, %c2 : (!fir.ref<!fir.array<4x3xf32>>, !fir.shape<2>, index, index) -> !fir.ref<f32>
  %13 = fir.convert %12 : (!fir.ref<f32>) -> !fir.ref<!fir.array<3xf32>>
  %14 = fir.undefined index
  %15 = fir.slice %c2, %c4, %c1, %c1, %14, %14 : (index, index, index, index, index, index) -> !fir.slice<2>
  %16 = fir.rebox %2 [%15] : (!fir.box<!fir.array<?x?xf32>>, !fir.slice<2>) -> !fir.box<!fir.array<3xf32>>
  fir.do_loop %arg2 = %c1 to %c3 step %c1 unordered {
    %17 = fir.array_coor %13(%11) %arg2 : (!fir.ref<!fir.array<3xf32>>, !fir.shape<1>, index) -> !fir.ref<f32>
    %18 = fir.load %17 : !fir.ref<f32>
    %19 = fir.array_coor %16 %arg2 : (!fir.box<!fir.array<3xf32>>, index) -> !fir.ref<f32>
    fir.store %18 to %19 : !fir.ref<f32>
  }
  return
}
