func.func @main(%a0: tensor<128x768xf32>, %a1: tensor<768x768xf32>, %a2: tensor<768xf32>, %a3: tensor<768x768xf32>, %a4: tensor<768xf32>, %a5: tensor<768x768xf32>, %a6: tensor<768xf32>, %a7: tensor<768x768xf32>, %a8: tensor<768xf32>, %a9: tensor<768xf32>, %a10: tensor<768xf32>, %a11: tensor<768x3072xf32>, %a12: tensor<3072xf32>, %a13: tensor<3072x768xf32>, %a14: tensor<768xf32>, %a15: tensor<768xf32>, %a16: tensor<768xf32>) -> (tensor<128x768xf32>) {
  %z = arith.constant 0.0 : f32
  %k = arith.constant 0.0013 : f32
  %lo = arith.constant 0xFF800000 : f32
  %v1 = tensor.empty() : tensor<128x768xf32>
  %v2 = linalg.fill ins(%z : f32) outs(%v1 : tensor<128x768xf32>) -> tensor<128x768xf32>
  %v3 = linalg.matmul ins(%a0, %a1 : tensor<128x768xf32>, tensor<768x768xf32>) outs(%v2 : tensor<128x768xf32>) -> tensor<128x768xf32>
  %v4 = tensor.empty() : tensor<128x768xf32>
  %v5 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%v3, %a2 : tensor<128x768xf32>, tensor<768xf32>) outs(%v4 : tensor<128x768xf32>) {
  ^bb0(%x0: f32, %x1: f32, %x2: f32):
    %r = arith.addf %x0, %x1 : f32
    linalg.yield %r : f32
  } -> tensor<128x768xf32>
  %v6 = tensor.expand_shape %v5 [[0], [1, 2]] output_shape [128, 12, 64] : tensor<128x768xf32> into tensor<128x12x64xf32>
  %v7 = tensor.empty() : tensor<12x128x64xf32>
  %v8 = linalg.transpose ins(%v6 : tensor<128x12x64xf32>) outs(%v7 : tensor<12x128x64xf32>) permutation = [1, 0, 2]
  %v9 = tensor.empty() : tensor<128x768xf32>
  %v10 = linalg.fill ins(%z : f32) outs(%v9 : tensor<128x768xf32>) -> tensor<128x768xf32>
  %v11 = linalg.matmul ins(%a0, %a3 : tensor<128x768xf32>, tensor<768x768xf32>) outs(%v10 : tensor<128x768xf32>) -> tensor<128x768xf32>
  %v12 = tensor.empty() : tensor<128x768xf32>
  %v13 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%v11, %a4 : tensor<128x768xf32>, tensor<768xf32>) outs(%v12 : tensor<128x768xf32>) {
  ^bb0(%x0: f32, %x1: f32, %x2: f32):
    %r = arith.addf %x0, %x1 : f32
    linalg.yield %r : f32
  } -> tensor<128x768xf32>
  %v14 = tensor.expand_shape %v13 [[0], [1, 2]] output_shape [128, 12, 64] : tensor<128x768xf32> into tensor<128x12x64xf32>
  %v15 = tensor.empty() : tensor<12x64x128xf32>
  %v16 = linalg.transpose ins(%v14 : tensor<128x12x64xf32>) outs(%v15 : tensor<12x64x128xf32>) permutation = [1, 2, 0]
  %v17 = tensor.empty() : tensor<128x768xf32>
  %v18 = linalg.fill ins(%z : f32) outs(%v17 : tensor<128x768xf32>) -> tensor<128x768xf32>
  %v19 = linalg.matmul ins(%a0, %a5 : tensor<128x768xf32>, tensor<768x768xf32>) outs(%v18 : tensor<128x768xf32>) -> tensor<128x768xf32>
  %v20 = tensor.empty() : tensor<128x768xf32>
  %v21 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%v19, %a6 : tensor<128x768xf32>, tensor<768xf32>) outs(%v20 : tensor<128x768xf32>) {
  ^bb0(%x0: f32, %x1: f32, %x2: f32):
    %r = arith.addf %x0, %x1 : f32
    linalg.yield %r : f32
  } -> tensor<128x768xf32>
  %v22 = tensor.expand_shape %v21 [[0], [1, 2]] output_shape [128, 12, 64] : tensor<128x768xf32> into tensor<128x12x64xf32>
  %v23 = tensor.empty() : tensor<12x128x64xf32>
  %v24 = linalg.transpose ins(%v22 : tensor<128x12x64xf32>) outs(%v23 : tensor<12x128x64xf32>) permutation = [1, 0, 2]
  %v25 = tensor.empty() : tensor<12x128x128xf32>
  %v26 = linalg.fill ins(%z : f32) outs(%v25 : tensor<12x128x128xf32>) -> tensor<12x128x128xf32>
  %v27 = linalg.batch_matmul ins(%v8, %v16 : tensor<12x128x64xf32>, tensor<12x64x128xf32>) outs(%v26 : tensor<12x128x128xf32>) -> tensor<12x128x128xf32>
  %v28 = tensor.empty() : tensor<12x128xf32>
  %v29 = linalg.fill ins(%lo : f32) outs(%v28 : tensor<12x128xf32>) -> tensor<12x128xf32>
  %v30 = linalg.reduce { arith.maximumf } ins(%v27 : tensor<12x128x128xf32>) outs(%v29 : tensor<12x128xf32>) dimensions = [2]
  %v31 = tensor.empty() : tensor<12x128x128xf32>
  %v32 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%v27, %v30 : tensor<12x128x128xf32>, tensor<12x128xf32>) outs(%v31 : tensor<12x128x128xf32>) {
  ^bb0(%x0: f32, %x1: f32, %x2: f32):
    %d = arith.subf %x0, %x1 : f32
    %m = arith.mulf %d, %k : f32
    %r = math.exp %m : f32
    linalg.yield %r : f32
  } -> tensor<12x128x128xf32>
  %v33 = tensor.empty() : tensor<12x128xf32>
  %v34 = linalg.fill ins(%z : f32) outs(%v33 : tensor<12x128xf32>) -> tensor<12x128xf32>
  %v35 = linalg.reduce { arith.addf } ins(%v32 : tensor<12x128x128xf32>) outs(%v34 : tensor<12x128xf32>) dimensions = [2]
  %v36 = tensor.empty() : tensor<12x128x128xf32>
  %v37 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%v32, %v35 : tensor<12x128x128xf32>, tensor<12x128xf32>) outs(%v36 : tensor<12x128x128xf32>) {
  ^bb0(%x0: f32, %x1: f32, %x2: f32):
    %r = arith.divf %x0, %x1 : f32
    linalg.yield %r : f32
  } -> tensor<12x128x128xf32>
  %v38 = tensor.empty() : tensor<12x128x64xf32>
  %v39 = linalg.fill ins(%z : f32) outs(%v38 : tensor<12x128x64xf32>) -> tensor<12x128x64xf32>
  %v40 = linalg.batch_matmul ins(%v37, %v24 : tensor<12x128x128xf32>, tensor<12x128x64xf32>) outs(%v39 : tensor<12x128x64xf32>) -> tensor<12x128x64xf32>
  %v41 = tensor.empty() : tensor<128x12x64xf32>
  %v42 = linalg.transpose ins(%v40 : tensor<12x128x64xf32>) outs(%v41 : tensor<128x12x64xf32>) permutation = [1, 0, 2]
  %v43 = tensor.collapse_shape %v42 [[0], [1, 2]] : tensor<128x12x64xf32> into tensor<128x768xf32>
  %v44 = tensor.empty() : tensor<128x768xf32>
  %v45 = linalg.fill ins(%z : f32) outs(%v44 : tensor<128x768xf32>) -> tensor<128x768xf32>
  %v46 = linalg.matmul ins(%v43, %a7 : tensor<128x768xf32>, tensor<768x768xf32>) outs(%v45 : tensor<128x768xf32>) -> tensor<128x768xf32>
  %v47 = tensor.empty() : tensor<128x768xf32>
  %v48 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%v46, %a8 : tensor<128x768xf32>, tensor<768xf32>) outs(%v47 : tensor<128x768xf32>) {
  ^bb0(%x0: f32, %x1: f32, %x2: f32):
    %r = arith.addf %x0, %x1 : f32
    linalg.yield %r : f32
  } -> tensor<128x768xf32>
  %v49 = tensor.empty() : tensor<128x768xf32>
  %v50 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%v48, %a0 : tensor<128x768xf32>, tensor<128x768xf32>) outs(%v49 : tensor<128x768xf32>) {
  ^bb0(%x0: f32, %x1: f32, %x2: f32):
    %r = arith.addf %x0, %x1 : f32
    linalg.yield %r : f32
  } -> tensor<128x768xf32>
  %v51 = tensor.empty() : tensor<128xf32>
  %v52 = linalg.fill ins(%z : f32) outs(%v51 : tensor<128xf32>) -> tensor<128xf32>
  %v53 = linalg.reduce { arith.addf } ins(%v50 : tensor<128x768xf32>) outs(%v52 : tensor<128xf32>) dimensions = [1]
  %v54 = tensor.empty() : tensor<128x768xf32>
  %v55 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%v50, %v53 : tensor<128x768xf32>, tensor<128xf32>) outs(%v54 : tensor<128x768xf32>) {
  ^bb0(%x0: f32, %x1: f32, %x2: f32):
    %m = arith.mulf %x1, %k : f32
    %r = arith.subf %x0, %m : f32
    linalg.yield %r : f32
  } -> tensor<128x768xf32>
  %v56 = tensor.empty() : tensor<128x768xf32>
  %v57 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%v55 : tensor<128x768xf32>) outs(%v56 : tensor<128x768xf32>) {
  ^bb0(%x0: f32, %x1: f32):
    %r = arith.mulf %x0, %x0 : f32
    linalg.yield %r : f32
  } -> tensor<128x768xf32>
  %v58 = tensor.empty() : tensor<128xf32>
  %v59 = linalg.fill ins(%z : f32) outs(%v58 : tensor<128xf32>) -> tensor<128xf32>
  %v60 = linalg.reduce { arith.addf } ins(%v57 : tensor<128x768xf32>) outs(%v59 : tensor<128xf32>) dimensions = [1]
  %v61 = tensor.empty() : tensor<128x768xf32>
  %v62 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%v55, %v60, %a9, %a10 : tensor<128x768xf32>, tensor<128xf32>, tensor<768xf32>, tensor<768xf32>) outs(%v61 : tensor<128x768xf32>) {
  ^bb0(%x0: f32, %x1: f32, %x2: f32, %x3: f32, %x4: f32):
    %m = arith.mulf %x1, %k : f32
    %e = arith.addf %m, %k : f32
    %s = math.rsqrt %e : f32
    %t = arith.mulf %x0, %s : f32
    %u = arith.mulf %t, %x2 : f32
    %r = arith.addf %u, %x3 : f32
    linalg.yield %r : f32
  } -> tensor<128x768xf32>
  %v63 = tensor.empty() : tensor<128x3072xf32>
  %v64 = linalg.fill ins(%z : f32) outs(%v63 : tensor<128x3072xf32>) -> tensor<128x3072xf32>
  %v65 = linalg.matmul ins(%v62, %a11 : tensor<128x768xf32>, tensor<768x3072xf32>) outs(%v64 : tensor<128x3072xf32>) -> tensor<128x3072xf32>
  %v66 = tensor.empty() : tensor<128x3072xf32>
  %v67 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%v65, %a12 : tensor<128x3072xf32>, tensor<3072xf32>) outs(%v66 : tensor<128x3072xf32>) {
  ^bb0(%x0: f32, %x1: f32, %x2: f32):
    %r = arith.addf %x0, %x1 : f32
    linalg.yield %r : f32
  } -> tensor<128x3072xf32>
  %v68 = tensor.empty() : tensor<128x3072xf32>
  %v69 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%v67 : tensor<128x3072xf32>) outs(%v68 : tensor<128x3072xf32>) {
  ^bb0(%x0: f32, %x1: f32):
    %t = math.tanh %x0 : f32
    %r = arith.mulf %t, %x0 : f32
    linalg.yield %r : f32
  } -> tensor<128x3072xf32>
  %v70 = tensor.empty() : tensor<128x768xf32>
  %v71 = linalg.fill ins(%z : f32) outs(%v70 : tensor<128x768xf32>) -> tensor<128x768xf32>
  %v72 = linalg.matmul ins(%v69, %a13 : tensor<128x3072xf32>, tensor<3072x768xf32>) outs(%v71 : tensor<128x768xf32>) -> tensor<128x768xf32>
  %v73 = tensor.empty() : tensor<128x768xf32>
  %v74 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%v72, %a14 : tensor<128x768xf32>, tensor<768xf32>) outs(%v73 : tensor<128x768xf32>) {
  ^bb0(%x0: f32, %x1: f32, %x2: f32):
    %r = arith.addf %x0, %x1 : f32
    linalg.yield %r : f32
  } -> tensor<128x768xf32>
  %v75 = tensor.empty() : tensor<128x768xf32>
  %v76 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%v74, %v62 : tensor<128x768xf32>, tensor<128x768xf32>) outs(%v75 : tensor<128x768xf32>) {
  ^bb0(%x0: f32, %x1: f32, %x2: f32):
    %r = arith.addf %x0, %x1 : f32
    linalg.yield %r : f32
  } -> tensor<128x768xf32>
  %v77 = tensor.empty() : tensor<128xf32>
  %v78 = linalg.fill ins(%z : f32) outs(%v77 : tensor<128xf32>) -> tensor<128xf32>
  %v79 = linalg.reduce { arith.addf } ins(%v76 : tensor<128x768xf32>) outs(%v78 : tensor<128xf32>) dimensions = [1]
  %v80 = tensor.empty() : tensor<128x768xf32>
  %v81 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%v76, %v79 : tensor<128x768xf32>, tensor<128xf32>) outs(%v80 : tensor<128x768xf32>) {
  ^bb0(%x0: f32, %x1: f32, %x2: f32):
    %m = arith.mulf %x1, %k : f32
    %r = arith.subf %x0, %m : f32
    linalg.yield %r : f32
  } -> tensor<128x768xf32>
  %v82 = tensor.empty() : tensor<128x768xf32>
  %v83 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%v81 : tensor<128x768xf32>) outs(%v82 : tensor<128x768xf32>) {
  ^bb0(%x0: f32, %x1: f32):
    %r = arith.mulf %x0, %x0 : f32
    linalg.yield %r : f32
  } -> tensor<128x768xf32>
  %v84 = tensor.empty() : tensor<128xf32>
  %v85 = linalg.fill ins(%z : f32) outs(%v84 : tensor<128xf32>) -> tensor<128xf32>
  %v86 = linalg.reduce { arith.addf } ins(%v83 : tensor<128x768xf32>) outs(%v85 : tensor<128xf32>) dimensions = [1]
  %v87 = tensor.empty() : tensor<128x768xf32>
  %v88 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%v81, %v86, %a15, %a16 : tensor<128x768xf32>, tensor<128xf32>, tensor<768xf32>, tensor<768xf32>) outs(%v87 : tensor<128x768xf32>) {
  ^bb0(%x0: f32, %x1: f32, %x2: f32, %x3: f32, %x4: f32):
    %m = arith.mulf %x1, %k : f32
    %e = arith.addf %m, %k : f32
    %s = math.rsqrt %e : f32
    %t = arith.mulf %x0, %s : f32
    %u = arith.mulf %t, %x2 : f32
    %r = arith.addf %u, %x3 : f32
    linalg.yield %r : f32
  } -> tensor<128x768xf32>
  return %v88 : tensor<128x768xf32>
}
