//! Turns any label into a new identifier that is legal in the three languages like C, or in Python.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use wgpu::naga::keywords::wgsl;

/// The words of C, C++, CUDA and OpenCL C, and the names that the printers use themselves.
const RESERVED: &str = "\
    alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char class compl complex concept \
    const constant consteval constexpr constinit continue decltype default delete do double else enum errno explicit \
    export extern false float for friend generic global goto half imaginary inline int kernel linux local long main \
    mutable namespace new noexcept not not_eq nullptr operator or or_eq pipe private protected public quad read_only \
    read_write register reinterpret_cast requires restrict return short signed sizeof static static_assert \
    static_cast const_cast dynamic_cast stderr stdin stdout struct switch template this thread_local throw true try \
    typedef typeid typename typeof uchar uint ulong uniform union unix unsigned ushort using vec_step virtual void \
    volatile while write_only xor xor_eq co_await co_return co_yield math_errhandling \
    blockDim blockIdx gridDim threadIdx warpSize dim barrier get_group_id get_local_id get_num_groups prefetch \
    vload vstore vload_half vstore_half_rte clz popcount fabs fmax fmin fmod rint rsqrt cbrt expm log logp erf erfc \
    copysign fma pow exp atan acos asin acosh asinh atanh ceil floor round trunc sqrt sin cos tan sinh cosh tanh \
    min max lane load store Vector minimum maximum power floor_div floor_mod from_half to_half from_bfloat to_bfloat \
    from_bits is_nan thread_id group_id group_count scalars stream status arguments groups check launch release";

/// Python's keywords, and the names that a Triton module uses itself.
const RESERVED_IN_PYTHON: &str = "\
    False None True and as assert async await break class continue def del elif else except finally for from global if \
    import in is lambda nonlocal not or pass raise return try while with yield \
    bytearray float getattr isinstance len list max min range tuple type TypeError ValueError \
    contextlib functools libdevice math numpy operator pathlib tl torch triton types warnings \
    blocks debug device grid num_ctas num_stages num_warps self warmup enable_fp_fusion";

/// Families of built-in names and helpers.
const RESERVED_STARTS: [&str; 6] = ["as_", "cl_", "convert_", "cuda", "FUSESCOPE", "fs_"];

static C_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| RESERVED.split(' ').collect());
static WGSL_WORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| wgsl::RESERVED.iter().chain(wgsl::BUILTIN_IDENTIFIERS).copied().collect());

const LONGEST_NAME: usize = 48;

#[derive(Clone, Debug, Default)]
pub struct Namer {
    is_python: bool,
    /// Taken in the scope around this one.
    outer: Arc<HashSet<String>>,
    taken: HashSet<String>,
    /// The last number that was tried after each name.
    copies: HashMap<String, usize>,
}

impl Namer {
    pub fn for_python() -> Self {
        Self { is_python: true, ..Self::default() }
    }

    /// One for a scope inside, which is cheap to clone.
    pub fn inner(mut self) -> Self {
        Arc::make_mut(&mut self.outer).extend(self.taken.drain());
        Self { is_python: self.is_python, outer: self.outer, ..Self::default() }
    }

    pub fn fresh(&mut self, label: &str) -> String {
        let base = identifier(label);
        let is_free =
            if self.is_python { RESERVED_IN_PYTHON.split(' ').all(|it| it != base) } else { !is_reserved(&base) };
        let copies = self.copies.entry(base.clone()).or_default();
        loop {
            *copies += 1;
            let name = if *copies == 1 && is_free { base.clone() } else { format!("{base}_{copies}") };
            if !self.outer.contains(&name) && self.taken.insert(name.clone()) {
                return name;
            }
        }
    }
}

/// ASCII letters and digits, with single `_` between them, that start with a letter.
pub fn identifier(label: &str) -> String {
    let words = label.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("_");
    if !name.starts_with(|letter: char| letter.is_ascii_alphabetic())
        || RESERVED_STARTS.iter().any(|it| name.starts_with(it))
    {
        name.insert(0, 'v');
    }
    name.truncate(LONGEST_NAME);
    // Headers and compilers define macros in capitals, such as `NAN` and `M_PI`.
    if name.len() > 1 && name.bytes().take(2).all(|letter| !letter.is_ascii_lowercase()) && !name.ends_with("_value") {
        name.make_ascii_lowercase();
    }
    name.trim_end_matches('_').to_owned()
}

/// A user's text in a form that cannot end a comment, or continue it on the next line.
pub fn comment(text: &str) -> String {
    let safe = |letter: char| letter.is_ascii_alphanumeric() || "_.,%@#$+-:<>() ".contains(letter);
    text.chars().take(200).map(|letter| if safe(letter) { letter } else { '_' }).collect()
}

fn is_reserved(name: &str) -> bool {
    // `float4` and `exp2` go with `float` and `exp`, and so does `expf`.
    let stem: String = name.chars().filter(|letter| !letter.is_ascii_digit()).collect();
    let is_c_word = |word: &str| C_WORDS.contains(word);
    is_c_word(&stem)
        || stem.strip_suffix('f').is_some_and(is_c_word)
        || name.ends_with("_t")
        || WGSL_WORDS.contains(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_label_gives_a_new_and_legal_name() {
        let mut namer = Namer::default();
        let labels =
            ["%x", "%x", "x_2", "%0", "", "%float4", "%NAN", "%A", "__a*/\n#b", "größe", "%let", "%expf", "cudaFree"];
        let names =
            ["x", "x_2", "x_2_2", "v0", "v", "float4_1", "nan", "A", "a_b", "gr_e", "let_1", "expf_1", "vcudaFree"];
        assert_eq!(labels.map(|label| namer.fresh(label)), names);
    }
}
