//! The C function that launches a manifest's CUDA kernels, and its header.

use std::collections::HashSet;
use std::fmt::Write;

use fusescope_manifest::{
    Buffer, BufferOrigin, Formula, Manifest, Namer, Names, Scalar, ScalarOrigin, Step, scalar_type,
};

use super::comment;

/// A parameter of the launcher.
struct Parameter {
    declaration: String,
    name: String,
    meaning: String,
    is_pointer: bool,
}

pub struct Launcher<'a> {
    manifest: &'a Manifest,
    names: Names<'a>,
    /// Of the function, and of the header without `.h`.
    stem: &'a str,
    /// One for each result, if no buffer of the manifest is that result already.
    copies: Vec<Option<String>>,
}

const SUPPORT: &str = "\
// Freed in stream order, on every way out.
struct fs_temporary {
    cudaStream_t stream;
    void *data;
    explicit fs_temporary(cudaStream_t on) : stream(on), data(nullptr) {}
    ~fs_temporary() { if (data) cudaFreeAsync(data, stream); }
    cudaError_t allocate(long long bytes) {
        if (data) cudaFreeAsync(data, stream);
        data = nullptr;
        return cudaMallocAsync(&data, bytes > 0 ? bytes : 1, stream);
    }
};

template <typename Kernel>
cudaError_t fs_launch(Kernel *kernel, long long groups, unsigned threads, void **arguments, cudaStream_t stream) {
    if (groups <= 0) return cudaSuccess;
    if (groups > INT32_MAX) return cudaErrorInvalidConfiguration;
    return cudaLaunchKernel(kernel, dim3((unsigned)groups), dim3(threads), arguments, 0, stream);
}

inline long long fs_min(long long a, long long b) { return a < b ? a : b; }
inline long long fs_max(long long a, long long b) { return a > b ? a : b; }
inline long long fs_floor_div(long long a, long long b) { return a / b - (a % b < 0); }
inline long long fs_floor_mod(long long a, long long b) { return a % b + (a % b < 0 ? b : 0); }

#define FUSESCOPE_TRY(call) do { if (const cudaError_t status = (call)) return status; } while (0)
";

/// For a long loop whose iterations all queue the same launches. A caller that is recording a graph of its own gets them
/// one by one.
const REPEAT: &str = "
struct fs_graph {
    cudaStream_t recorder = nullptr;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t ready = nullptr;
    ~fs_graph() {
        if (ready) cudaGraphExecDestroy(ready);
        if (graph) cudaGraphDestroy(graph);
        if (recorder) cudaStreamDestroy(recorder);
    }
};

template <typename Body> cudaError_t fs_repeat(long long count, cudaStream_t stream, Body body) {
    const int batch = 8;
    cudaStreamCaptureStatus capture;
    FUSESCOPE_TRY(cudaStreamIsCapturing(stream, &capture));
    if (count >= 8 * batch && capture == cudaStreamCaptureStatusNone) {
        fs_graph own;
        FUSESCOPE_TRY(cudaStreamCreateWithFlags(&own.recorder, cudaStreamNonBlocking));
        FUSESCOPE_TRY(cudaStreamBeginCapture(own.recorder, cudaStreamCaptureModeThreadLocal));
        cudaError_t recorded = cudaSuccess;
        for (int turn = 0; turn < batch && recorded == cudaSuccess; turn++) recorded = body(own.recorder);
        FUSESCOPE_TRY(cudaStreamEndCapture(own.recorder, &own.graph));
        FUSESCOPE_TRY(recorded);
        FUSESCOPE_TRY(cudaGraphInstantiateWithFlags(&own.ready, own.graph, 0));
        for (; count >= batch; count -= batch) FUSESCOPE_TRY(cudaGraphLaunch(own.ready, stream));
    }
    for (; count > 0; count--) FUSESCOPE_TRY(body(stream));
    return cudaSuccess;
}
";

impl<'a> Launcher<'a> {
    /// `namer` knows the manifest's names.
    pub fn new(manifest: &'a Manifest, stem: &'a str, namer: &mut Namer) -> Self {
        let (names, mut returned) = (manifest.names(), HashSet::new());
        let copies = manifest.results.iter().enumerate().map(|(position, result)| {
            let is_copy =
                !returned.insert(&result.buffer) || names.buffer(&result.buffer).origin != BufferOrigin::Result;
            is_copy.then(|| namer.fresh(&format!("result{position}")))
        });
        Self { copies: copies.collect(), manifest, names, stem }
    }

    pub fn header(&self) -> String {
        let (stem, function) = (self.stem, comment(&self.manifest.function));
        let parameters = self.parameters();
        let shared = self.manifest.buffers.iter().filter(|it| it.may_overlap).map(|it| &it.name[..]);
        let exception = match &shared.collect::<Vec<_>>()[..] {
            [] => String::new(),
            names => format!(",\n * unless both are among {}", names.join(", ")),
        };
        let meanings: String = parameters.iter().map(|it| format!(" *   {}: {}\n", it.name, it.meaning)).collect();
        format!(
            "\
/* The launcher of @{function}, written by fusescope. */
#ifndef FUSESCOPE_{stem}_H
#define FUSESCOPE_{stem}_H

#include <stdint.h>

#ifdef __cplusplus
extern \"C\" {{
#endif

/* Queues the kernels, and returns a cudaError_t: 0 if all went well. Arrays are dense and row-major, in device
 * memory, and aligned to 16 bytes. One that is written must not overlap any other{exception}.
 *
{meanings} */
{};

#ifdef __cplusplus
}}
#endif

#endif
",
            self.signature(&parameters)
        )
    }

    /// What follows the kernels in their file. NVRTC, which compiles no host code, passes over it.
    pub fn source(&self) -> String {
        let parameters = self.parameters();
        let mut lines = vec!["const cudaStream_t fs_stream = (cudaStream_t)stream;".to_owned()];
        let pointers = parameters.iter().filter(|it| it.is_pointer).map(|it| format!("(uintptr_t){}", it.name));
        if let Some(all) = Some(pointers.collect::<Vec<_>>().join(" | ")).filter(|all| !all.is_empty()) {
            lines.push(format!("if (({all}) % 16 != 0) return cudaErrorMisalignedAddress;"));
        }
        let own = self.manifest.buffers.iter().filter(|buffer| is_own(buffer));
        // In round brackets, a name such as `alloca` would call a macro of the C library.
        lines.extend(own.map(|buffer| format!("fs_temporary {}{{fs_stream}};", buffer.name)));
        let set = self.manifest.scalars.iter().filter(|scalar| scalar.origin == ScalarOrigin::Step);
        lines.extend(set.map(|scalar| format!("long long {} = 0;", scalar.name)));
        lines.extend(self.steps(&self.manifest.steps));
        for (result, copy) in self.manifest.results.iter().zip(&self.copies) {
            let (Some(copy), buffer) = (copy, self.names.buffer(&result.buffer)) else { continue };
            let (from, bytes) = (pointer(buffer), formula(&buffer.bytes));
            lines.push(format!(
                "FUSESCOPE_TRY(cudaMemcpyAsync({copy}, {from}, {bytes}, cudaMemcpyDeviceToDevice, fs_stream));"
            ));
        }
        lines.push("return cudaSuccess;".to_owned());
        let includes = format!("#include <cuda_runtime.h>\n\n#include \"{}.h\"", self.stem);
        let (signature, body) = (self.signature(&parameters), indented(lines).join("\n"));
        let repeat = if self.repeats(&self.manifest.steps) { REPEAT } else { "" };
        format!(
            "\n#ifndef __CUDACC_RTC__\n{includes}\n\n{SUPPORT}{repeat}\nextern \"C\" {signature} {{\n{body}\n}}\n#endif\n"
        )
    }

    /// Whether a loop among the steps is replayed as a graph.
    fn repeats(&self, steps: &[Step]) -> bool {
        steps.iter().any(|step| match step {
            Step::Loop { scalar, steps, .. } => self.only_launches(steps, scalar) || self.repeats(steps),
            Step::If { then, otherwise, .. } => self.repeats(then) || self.repeats(otherwise),
            _ => false,
        })
    }

    fn signature(&self, parameters: &[Parameter]) -> String {
        let declarations: Vec<_> = parameters.iter().map(|it| format!("{}{}", it.declaration, it.name)).collect();
        format!("int {}_launch(\n    {})", self.stem, declarations.join(",\n    "))
    }

    /// The function's arguments, each followed by its `?` extents; then constants, results and the stream.
    fn parameters(&self) -> Vec<Parameter> {
        let Manifest { buffers, scalars, results, .. } = self.manifest;
        let mut arguments = Vec::new();
        for buffer in buffers {
            match &buffer.origin {
                BufferOrigin::Argument { argument, .. } => {
                    arguments.push(((*argument, 0), array(buffer, &buffer.name, "")))
                }
                BufferOrigin::Constant { file } => {
                    arguments.push(((usize::MAX, 0), array(buffer, &buffer.name, &format!(", the bytes of {file}"))));
                }
                BufferOrigin::Result | BufferOrigin::Temporary => {}
            }
        }
        arguments.extend(scalars.iter().filter_map(scalar));
        arguments.sort_by_key(|(order, _)| *order);
        let results = results.iter().zip(&self.copies).enumerate().map(|(position, (result, copy))| {
            let buffer =
                Buffer { shape: result.shape.clone(), written: true, ..self.names.buffer(&result.buffer).clone() };
            array(&buffer, copy.as_ref().unwrap_or(&buffer.name), &format!(", result {position}"))
        });
        let (declaration, name, meaning) = ("void *".into(), "stream".into(), "a cudaStream_t, or null".into());
        let stream = Parameter { declaration, name, meaning, is_pointer: false };
        arguments.into_iter().map(|(_, parameter)| parameter).chain(results).chain([stream]).collect()
    }

    fn steps(&self, steps: &[Step]) -> Vec<String> {
        steps.iter().flat_map(|step| self.step(step)).collect()
    }

    fn step(&self, step: &Step) -> Vec<String> {
        let block =
            |opening: String, lines: Vec<String>| [vec![opening], indented(lines), vec!["}".to_owned()]].concat();
        match step {
            Step::Allocate { buffer } => {
                let own = Some(self.names.buffer(buffer)).filter(|buffer| is_own(buffer));
                own.iter().map(|it| format!("FUSESCOPE_TRY({buffer}.allocate({}));", formula(&it.bytes))).collect()
            }
            Step::Launch { kernel, groups } => block("{".to_owned(), self.launch(kernel, groups)),
            Step::Loop { scalar, count, steps } if self.only_launches(steps, scalar) => {
                let body = "[&](cudaStream_t fs_stream) -> cudaError_t {";
                let opening =
                    format!("const cudaError_t fs_repeated = fs_repeat({}, fs_stream, {body}", formula(count));
                let lines = [self.steps(steps), vec!["return cudaSuccess;".to_owned()]].concat();
                let closing = ["});".to_owned(), "FUSESCOPE_TRY(fs_repeated);".to_owned()];
                block("{".to_owned(), [&[format!("(void){scalar};"), opening], &indented(lines)[..], &closing].concat())
            }
            Step::Loop { scalar, count, steps } => {
                block(format!("for ({scalar} = 0; {scalar} < {}; {scalar}++) {{", formula(count)), self.steps(steps))
            }
            Step::If { test, then, otherwise } => {
                let mut lines = block(format!("if ({} >= 0) {{", formula(test)), self.steps(then));
                if !otherwise.is_empty() {
                    lines.pop();
                    lines.extend(block("} else {".to_owned(), self.steps(otherwise)));
                }
                lines
            }
            Step::Read { scalar, buffer } => {
                let buffer = self.names.buffer(buffer);
                let spare = 64 - scalar_type(&buffer.element).bits();
                let (from, bytes) = (pointer(buffer), scalar_type(&buffer.element).bytes());
                vec![
                    format!(
                        "FUSESCOPE_TRY(cudaMemcpyAsync(&{scalar}, {from}, {bytes}, cudaMemcpyDeviceToHost, fs_stream));"
                    ),
                    "FUSESCOPE_TRY(cudaStreamSynchronize(fs_stream));".to_owned(),
                    format!("{scalar} = (long long)((unsigned long long){scalar} << {spare}) >> {spare};"),
                ]
            }
        }
    }

    /// Whether some steps do nothing but launch kernels, and the same ones whatever value a scalar has.
    fn only_launches(&self, steps: &[Step], scalar: &str) -> bool {
        steps.iter().all(|step| match step {
            Step::Launch { kernel, groups } => {
                !groups.uses(scalar) && self.names.kernel(kernel).scalars.iter().all(|it| it.name != scalar)
            }
            Step::If { test, then, otherwise } => {
                !test.uses(scalar) && self.only_launches(then, scalar) && self.only_launches(otherwise, scalar)
            }
            _ => false,
        })
    }

    fn launch(&self, name: &str, groups: &Formula) -> Vec<String> {
        let kernel = self.names.kernel(name);
        let mut lines = Vec::new();
        let buffers = kernel.buffers.iter().map(|binding| pointer(self.names.buffer(&binding.name)));
        let mut addresses: Vec<_> = buffers.map(|pointer| format!("&{pointer}")).collect();
        for (position, argument) in kernel.scalars.iter().enumerate() {
            let ty = match &self.names.scalar(&argument.name).ty[..] {
                "f32" => "float",
                "f64" => "double",
                _ if argument.bytes == 4 => "int32_t",
                _ => "int64_t",
            };
            lines.push(format!("{ty} fs_{position} = ({ty}){};", argument.name));
            addresses.push(format!("&fs_{position}"));
        }
        lines.push(format!("void *arguments[] = {{{}}};", addresses.join(", ")));
        lines.push(format!(
            "FUSESCOPE_TRY(fs_launch({name}, {}, {}, arguments, fs_stream));",
            formula(groups),
            kernel.threads
        ));
        lines
    }
}

/// Whether the launcher allocates it, and not its caller.
fn is_own(buffer: &Buffer) -> bool {
    buffer.origin == BufferOrigin::Temporary
}

fn pointer(buffer: &Buffer) -> String {
    if is_own(buffer) { format!("{}.data", buffer.name) } else { buffer.name.clone() }
}

fn indented(lines: Vec<String>) -> Vec<String> {
    lines.into_iter().map(|line| format!("    {line}")).collect()
}

/// A narrower float is passed as its bits.
fn c_type(element: &str) -> String {
    match element {
        "f32" => "float".to_owned(),
        "f64" => "double".to_owned(),
        _ if scalar_type(element).is_float() => format!("uint{}_t", scalar_type(element).bits()),
        _ => format!("int{}_t", 8 * scalar_type(element).bytes()),
    }
}

fn array(buffer: &Buffer, name: &str, remark: &str) -> Parameter {
    let mut meaning = buffer.element.clone();
    buffer.shape.iter().for_each(|extent| _ = write!(meaning, "[{}]", formula(extent)));
    let declaration = format!("{}{} *", if buffer.written { "" } else { "const " }, c_type(&buffer.element));
    Parameter { declaration, name: name.to_owned(), meaning: meaning + remark, is_pointer: true }
}

fn scalar(scalar: &Scalar) -> Option<((usize, usize), Parameter)> {
    let (order, meaning) = match scalar.origin {
        ScalarOrigin::Argument { argument } => ((argument, 0), scalar.ty.clone()),
        ScalarOrigin::Extent { argument, dimension } => {
            ((argument, dimension + 1), format!("extent {dimension} of argument {argument}"))
        }
        ScalarOrigin::Step => return None,
    };
    let declaration = format!("{} ", c_type(&scalar.ty));
    Some((order, Parameter { declaration, name: scalar.name.clone(), meaning, is_pointer: false }))
}

/// In 64 bits, whatever the types of its scalars.
fn formula(whole: &Formula) -> String {
    let call = |function: &str, parts: &[Formula]| {
        parts.iter().map(formula).reduce(|a, b| format!("{function}({a}, {b})")).unwrap_or_default()
    };
    let chain = |sign: &str, parts: &[Formula]| {
        format!("((long long){})", parts.iter().map(formula).collect::<Vec<_>>().join(sign))
    };
    match whole {
        Formula::Add(parts) => chain(" + ", parts),
        Formula::Mul(parts) => chain(" * ", parts),
        Formula::Min(parts) => call("fs_min", parts),
        Formula::Max(parts) => call("fs_max", parts),
        Formula::FloorDiv(inner, divisor) => format!("fs_floor_div({}, {divisor})", formula(inner)),
        Formula::Mod(inner, divisor) => format!("fs_floor_mod({}, {divisor})", formula(inner)),
        Formula::Number(number) => number.to_string(),
        Formula::Scalar(name) => name.clone(),
    }
}
