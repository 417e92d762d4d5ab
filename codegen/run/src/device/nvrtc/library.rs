//! One loaded NVRTC. `cudarc` can load only the version that it was built for.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr;

use libloading::Library;

use super::search;

type Program = *mut c_void;

pub struct Nvrtc {
    library: Library,
    _companions: Vec<Library>,
    /// Major and minor.
    pub version: [i32; 2],
    /// Those that it compiles for, such as 90 for `sm_90`.
    pub architectures: Vec<i32>,
}

/// Calls a function of NVRTC's, with the types that `nvrtc.h` gives its parameters.
macro_rules! call {
    ($library:expr, $name:expr, $($value:expr => $ty:ty),*) => {{
        let name: &str = $name;
        let function = $library.get::<unsafe extern "C" fn($($ty),*) -> c_int>(name).map_err(|it| it.to_string());
        function.and_then(|function| match function($($value),*) {
            0 => Ok(()),
            status => Err(format!("{name} gives status {status}")),
        })
    }};
}

impl Nvrtc {
    pub fn open(path: &Path) -> Result<Self, String> {
        // SAFETY: these are NVIDIA's libraries, whose initialisers need nothing of us. The list has the length that
        // NVRTC names.
        unsafe {
            let _companions =
                search::companions(path).iter().filter_map(|it| Library::new(it.as_os_str()).ok()).collect();
            let library = Library::new(path.as_os_str()).map_err(|error| error.to_string())?;
            let (mut major, mut minor, mut count) = (0, 0, 0);
            call!(library, "nvrtcVersion", &mut major => *mut c_int, &mut minor => *mut c_int)?;
            call!(library, "nvrtcGetNumSupportedArchs", &mut count => *mut c_int)?;
            let mut architectures = vec![0; count as usize];
            call!(library, "nvrtcGetSupportedArchs", architectures.as_mut_ptr() => *mut c_int)?;
            Ok(Self { library, _companions, version: [major, minor], architectures })
        }
    }

    /// The machine code, which is empty for a virtual architecture; the PTX; and the log.
    pub fn compile(&self, source: &str, options: &[String]) -> Result<(Vec<u8>, String, String), String> {
        let terminated = |text: &str| CString::new(text).map_err(|error| error.to_string());
        let (source, options) = (terminated(source)?, options.iter().map(|it| terminated(it)));
        let options = options.collect::<Result<Vec<_>, _>>()?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let text =
            |bytes: Vec<u8>| CStr::from_bytes_until_nul(&bytes).unwrap_or_default().to_string_lossy().into_owned();
        let mut program = ptr::null_mut();
        // SAFETY: the strings outlive the calls, and the program lives until it is destroyed below.
        unsafe {
            call!(
                self.library, "nvrtcCreateProgram", &mut program => *mut Program, source.as_ptr() => *const c_char,
                ptr::null() => *const c_char, 0 => c_int, ptr::null() => *const c_void, ptr::null() => *const c_void
            )?;
            let compiled = call!(
                self.library, "nvrtcCompileProgram", program => Program, options.len() as c_int => c_int,
                options.as_ptr() => *const *const c_char
            );
            let parts = compiled.and_then(|()| Ok((self.part(program, "CUBIN")?, self.part(program, "PTX")?)));
            let log = self.part(program, "ProgramLog").map(text).unwrap_or_default();
            call!(self.library, "nvrtcDestroyProgram", &mut program => *mut Program)?;
            match parts {
                Ok((cubin, ptx)) => Ok((cubin, text(ptx), log)),
                Err(cause) => Err(format!("{cause}\n{log}")),
            }
        }
    }

    /// # Safety
    /// The program must be alive.
    unsafe fn part(&self, program: Program, name: &str) -> Result<Vec<u8>, String> {
        // SAFETY: the buffer has the size that NVRTC names.
        unsafe {
            let mut size = 0;
            call!(self.library, &format!("nvrtcGet{name}Size"), program => Program, &mut size => *mut usize)?;
            let mut bytes = vec![0u8; size];
            if size > 0 {
                call!(self.library, &format!("nvrtcGet{name}"), program => Program, bytes.as_mut_ptr() => *mut u8)?;
            }
            Ok(bytes)
        }
    }
}
