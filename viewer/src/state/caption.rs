//! A few words for each nest.

use fusescope_analyzer::report;
use fusescope_ir::Program;
use fusescope_words as words;

pub struct Caption {
    /// Such as `matmul`, or the arithmetic of a nest that has no name of its own.
    pub name: String,
    /// Such as `37×51`.
    pub extent: String,
    /// The user's own line, or else the module.
    pub place: Option<String>,
    /// All that a search looks through, in lower case.
    pub words: String,
}

impl Caption {
    pub fn all(report: &report::Function, program: &Program) -> Vec<Self> {
        let caption = |(nest, (_, own)): (&report::Nest, (_, &fusescope_ir::Nest))| {
            let (buffers, label) = (words::joined(nest.reads.iter().chain(&nest.writes)), nest.label.as_deref());
            Self {
                name: words::printable(&own.terms.operation),
                extent: words::printable(&own.terms.extent),
                place: nest.model_line.as_ref().or(nest.module.as_ref()).map(|place| words::printable(place)),
                words: format!("{} {} {} {buffers}", nest.name, nest.op, label.unwrap_or_default()).to_lowercase(),
            }
        };
        report.nests.iter().zip(program.nests.iter()).map(caption).collect()
    }
}
