//! NVIDIA's run-time compiler, which works without a card.

use std::ffi::{CStr, CString};

use cudarc::nvrtc::{result, sys};
use fusescope_kernel::Error;
use fusescope_mapping::Backend;

use super::failed;

const ADVICE: &str = "no CUDA compiler: put NVRTC 12 on the library path (pip install nvidia-cuda-nvrtc-cu12)";

#[derive(Clone, Debug)]
pub struct Compiled {
    pub cubin: Vec<u8>,
    pub ptx: String,
    /// With each kernel's registers and spills.
    pub log: String,
}

pub(super) fn require() -> Result<(), Error> {
    // SAFETY: this loads NVIDIA's library, whose initialisers need nothing of us.
    if unsafe { sys::is_culib_present() } { Ok(()) } else { Err(Error::NoDevice(ADVICE.to_owned())) }
}

/// Compiles CUDA source for an architecture, such as 90 for `sm_90`.
pub fn compile_cuda(source: &str, architecture: i32) -> Result<Compiled, Error> {
    require()?;
    let fault = |cause: &dyn std::fmt::Display| failed(Backend::Cuda, cause);
    let source = CString::new(source).map_err(|error| fault(&error))?;
    let program = result::create_program(&source, None).map_err(|error| fault(&error))?;
    let options = [format!("--gpu-architecture=sm_{architecture}"), "--ptxas-options=-v".to_owned()];
    let text = |letters: Vec<std::ffi::c_char>| {
        CStr::from_bytes_until_nul(bytemuck::cast_slice(&letters)).unwrap_or_default().to_string_lossy().into_owned()
    };
    // SAFETY: the program lives until it is destroyed below, and the binary's buffer has the size that NVRTC names.
    unsafe {
        let outcome = result::compile_program(program, &options).and_then(|()| {
            let mut size = 0;
            sys::nvrtcGetCUBINSize(program, &mut size).result()?;
            let mut cubin = vec![0u8; size];
            sys::nvrtcGetCUBIN(program, cubin.as_mut_ptr().cast()).result()?;
            Ok((cubin, text(result::get_ptx(program)?)))
        });
        let log = result::get_program_log(program).map(text).unwrap_or_default();
        result::destroy_program(program).map_err(|error| fault(&error))?;
        match outcome {
            Ok((cubin, ptx)) => Ok(Compiled { cubin, ptx, log }),
            Err(error) if error.0 == sys::nvrtcResult::NVRTC_ERROR_INVALID_OPTION => Err(fault(&format!(
                "this NVRTC cannot compile for sm_{architecture}; install one that can, or use --target opencl"
            ))),
            Err(error) => Err(fault(&format!("{error}\n{log}"))),
        }
    }
}
