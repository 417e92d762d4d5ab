//! NVIDIA's run-time compiler, which works without a card.

mod library;
mod search;

use std::sync::LazyLock;

use fusescope_kernel::Error;
use fusescope_mapping::Backend;

use super::failed;
use library::Nvrtc;

/// From this version on NVRTC has a cache, and a hit prints no log.
const FIRST_WITH_CACHE: [i32; 2] = [12, 9];

#[derive(Clone, Debug)]
pub struct Compiled {
    /// Empty for a card that is newer than the compiler, whose driver compiles the PTX.
    pub cubin: Vec<u8>,
    pub ptx: String,
    /// With each kernel's registers and spills.
    pub log: String,
}

/// Those whose code a driver for this major version of CUDA loads, the newest first. Never none.
fn compilers(driver: i32) -> Result<Vec<&'static Nvrtc>, Error> {
    static FOUND: LazyLock<Vec<Nvrtc>> = LazyLock::new(|| {
        let mut all: Vec<_> = search::candidates().iter().filter_map(|path| Nvrtc::open(path).ok()).collect();
        all.sort_by_key(|it| -it.version[0]);
        all.dedup_by_key(|it| it.version[0]);
        all
    });
    let fitting: Vec<_> = FOUND.iter().filter(|it| (12..=driver).contains(&it.version[0])).collect();
    let advice = match (driver, std::env::var_os(search::VARIABLE).filter(|path| !path.is_empty())) {
        _ if !fitting.is_empty() => return Ok(fitting),
        (..12, _) => format!("NVIDIA's driver is for CUDA {driver}, and 12 or later is needed"),
        (_, Some(path)) => format!("{} names {path:?}, which is no NVRTC for CUDA 12 to {driver}", search::VARIABLE),
        (12, None) => "NVRTC 12 is not installed (pip install nvidia-cuda-nvrtc-cu12)".to_owned(),
        (_, None) => "NVRTC 12 or 13 is not installed (pip install nvidia-cuda-nvrtc)".to_owned(),
    };
    Err(Error::NoDevice(advice))
}

pub(super) fn require(driver: i32) -> Result<(), Error> {
    compilers(driver).map(drop)
}

/// Compiles CUDA source for an architecture, such as 90 for `sm_90`, and for a driver of some major version of CUDA.
pub fn compile_cuda(source: &str, architecture: i32, driver: i32) -> Result<Compiled, Error> {
    let all = compilers(driver)?;
    let known = all.iter().flat_map(|nvrtc| nvrtc.architectures.iter().map(move |it| (*nvrtc, *it)));
    let Some((nvrtc, nearest)) = known.filter(|it| it.1 <= architecture).min_by_key(|it| -it.1) else {
        let advice = "install an older one, or use --target opencl";
        return Err(failed(
            Backend::Cuda,
            format!("NVRTC {} cannot compile for sm_{architecture}; {advice}", all[0].version[0]),
        ));
    };
    // Machine code loads on a driver that is a little older than the compiler, where PTX would not.
    let mut options = if nearest == architecture {
        vec![format!("--gpu-architecture=sm_{nearest}"), "--ptxas-options=-v".to_owned()]
    } else {
        vec![format!("--gpu-architecture=compute_{nearest}")]
    };
    options.extend((nvrtc.version >= FIRST_WITH_CACHE).then(|| "--no-cache".to_owned()));
    let (cubin, ptx, log) = nvrtc.compile(source, &options).map_err(|cause| failed(Backend::Cuda, cause))?;
    Ok(Compiled { cubin, ptx, log })
}
