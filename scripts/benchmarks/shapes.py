"""Programs that strain one part of the analyzer each: shared buffers, unrolled code, calls and tiles."""

from collections.abc import Iterable

from .pipelines import TYPE, nest


def function(name: str, arguments: Iterable[str], body: Iterable[str], ty: str = TYPE) -> str:
    signature = ", ".join(f"{argument}: {ty}" for argument in arguments)
    return "\n".join([f"func.func @{name}({signature}) {{", "%half = arith.constant 0.5 : f32", *body, "return\n}\n"])


def pointwise(written: str, *read: str) -> str:
    return "\n".join(nest(written, [(buffer, 0, 0) for buffer in read], 0))


def allocation(name: str, ty: str = TYPE) -> str:
    return f"{name} = memref.alloc() : {ty}"


def numbered(stem: str, count: int) -> list[str]:
    return [f"%{stem}{k}" for k in range(count)]


def onebuf(count: int) -> str:
    return function("main", ["%x"], [pointwise("%x", "%x")] * count)


def fanout(count: int) -> str:
    outputs = numbered("out", count)
    readers = [pointwise(output, "%t") for output in outputs]
    return function("main", ["%x", *outputs], [allocation("%t"), pointwise("%t", "%x"), *readers])


def fanin(count: int) -> str:
    inputs, terms = numbered("in", count), numbered("t", count)
    body = [f"{allocation(term)}\n{pointwise(term, source)}" for term, source in zip(terms, inputs, strict=True)]
    return function("main", ["%out", *inputs], [*body, pointwise("%out", *terms)])


def adam(count: int) -> str:
    """An optimiser's step: two moments and a parameter for each of many unrelated tensors."""
    groups = [[f"%{name}_{k}" for name in "pgmv"] for k in range(count)]
    body = [pointwise(*buffers) for p, g, m, v in groups for buffers in [(m, m, g), (v, v, g), (p, p, m, v)]]
    return function("main", [name for group in groups for name in group], body)


def tensor(rows: int) -> str:
    return f"tensor<{rows}x64xf32>"


def unary(op: str, result: str, operand: str, ty: str) -> str:
    empty = f"{result}_empty = tensor.empty() : {ty}"
    return f"{empty}\n{result} = linalg.{op} ins({operand} : {ty}) outs({result}_empty : {ty}) -> {ty}"


def concat(count: int) -> str:
    inputs, parts, part, whole = numbered("in", count), numbered("part", count), tensor(8), tensor(8 * count)
    lines = [f"func.func @main({', '.join(f'{name}: {part}' for name in inputs)}) -> {whole} {{"]
    lines += [unary("exp", result, operand, part) for result, operand in zip(parts, inputs, strict=True)]
    lines.append(f"%all = tensor.concat dim(0) {', '.join(parts)} : ({', '.join([part] * count)}) -> {whole}")
    return "\n".join([*lines, unary("tanh", "%out", "%all", whole), f"return %out : {whole}\n}}\n"])


def rnn(count: int) -> str:
    """Each time step reads a slice of the input, and inserts its state into the output."""
    state, weights, whole = tensor(8), tensor(64), tensor(8 * count)
    lines = [f"func.func @main(%h0: {state}, %w: {weights}, %x: {whole}) -> {whole} {{"]
    lines.append(f"%out0 = tensor.empty() : {whole}")
    for k in range(count):
        rows = f"[{8 * k}, 0] [8, 64] [1, 1]"
        lines += [
            f"%x{k} = tensor.extract_slice %x{rows} : {whole} to {state}",
            f"%sum{k} = linalg.matmul ins(%h{k}, %w : {state}, {weights}) outs(%x{k} : {state}) -> {state}",
            unary("tanh", f"%h{k + 1}", f"%sum{k}", state),
            f"%out{k + 1} = tensor.insert_slice %h{k + 1} into %out{k}{rows} : {state} into {whole}",
        ]
    return "\n".join([*lines, f"return %out{count} : {whole}\n}}\n"])


def unrolled(count: int) -> str:
    """A producer whose inner loop is unrolled, and a consumer whose is not."""
    ty = f"memref<64x{count}xf32>"
    lines = [allocation("%t", ty), "affine.for %i = 0 to 64 {"]
    for k in range(count):
        lines += [f"%v{k} = affine.load %x[%i, {k}] : {ty}", f"%s{k} = arith.mulf %v{k}, %half : f32"]
        lines.append(f"affine.store %s{k}, %t[%i, {k}] : {ty}")
    lines += ["}", f"affine.for %i = 0 to 64 {{ affine.for %j = 0 to {count} {{"]
    lines += [f"%v = affine.load %t[%i, %j] : {ty}", f"affine.store %v, %out[%i, %j] : {ty}", "} }"]
    return function("main", ["%x", "%out"], lines, ty)


def unrolled_acc(count: int) -> str:
    """An unrolled row sum, each term of which loads and stores the total."""
    ty = f"memref<64x{count}xf32>"
    lines = ["affine.for %i = 0 to 64 {"]
    for k in range(count):
        lines += [f"%v{k} = affine.load %x[%i, {k}] : {ty}", f"%old{k} = affine.load %sum[%i, 0] : {ty}"]
        lines += [f"%s{k} = arith.addf %old{k}, %v{k} : f32", f"affine.store %s{k}, %sum[%i, 0] : {ty}"]
    lines += ["}", "affine.for %i = 0 to 64 {"]
    lines += [f"%v = affine.load %sum[%i, 0] : {ty}", f"affine.store %v, %out[%i, 0] : {ty}", "}"]
    return function("main", ["%x", "%sum", "%out"], lines, ty)


def caller(name: str, callees: list[str]) -> str:
    body = [allocation("%t"), pointwise("%t", "%x"), pointwise("%y", "%t")]
    body += [f"func.call @{callee}(%y, %x) : ({TYPE}, {TYPE}) -> ()" for callee in callees]
    return function(name, ["%x", "%y"], body)


def calls(count: int, width: int = 1) -> str:
    """Each function calls the next, `width` times."""
    names = ["main", *(f"f{k}" for k in range(1, count))]
    return "".join(caller(name, names[k + 1 : k + 2] * width) for k, name in enumerate(names))


def calltree(depth: int) -> str:
    return calls(depth, 2)


def manycalls(count: int) -> str:
    return caller("layer", []) + caller("main", ["layer"] * count)


def tiled(depth: int) -> str:
    """A product and its consumer under `depth` levels of tiles that do not divide their loops."""
    ty, steps = "memref<1000x1000xf32>", [4**level for level in range(depth, -1, -1)]

    def loops(names: str, body: list[str]) -> list[str]:
        heads = [f"affine.for %{name}0 = 0 to 1000 step {steps[0]} {{" for name in names]
        for level in range(1, depth + 1):
            for name in names:
                outer = f"(%{name}{level - 1})"
                first, end = (
                    f"affine_map<(d) -> (d)>{outer}",
                    f"affine_map<(d) -> (d + {steps[level - 1]}, 1000)>{outer}",
                )
                heads.append(f"affine.for %{name}{level} = {first} to min {end} step {steps[level]} {{")
        return [*heads, f"%old = affine.load %c[%i{depth}, %j{depth}] : {ty}", *body, "}" * len(heads)]

    i, j, k = (f"%{name}{depth}" for name in "ijk")
    product = [f"%l = affine.load %a[{i}, {k}] : {ty}", f"%r = affine.load %b[{k}, {j}] : {ty}"]
    product += ["%p = arith.mulf %l, %r : f32", "%s = arith.addf %old, %p : f32"]
    product.append(f"affine.store %s, %c[{i}, {j}] : {ty}")
    consumer = ["%s = arith.mulf %old, %half : f32", f"affine.store %s, %out[{i}, {j}] : {ty}"]
    return function("main", ["%a", "%b", "%c", "%out"], loops("ijk", product) + loops("ij", consumer), ty)
