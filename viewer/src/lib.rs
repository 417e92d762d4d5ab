//! The fusescope desktop viewer. It holds no analysis logic: it shows what the analyzer and the kernel generator say.

#![forbid(unsafe_code)]

mod app;
mod code;
mod paint;
mod state;
mod views;

use std::path::PathBuf;

use fusescope_analysis::session::Session;

#[doc(hidden)]
pub use app::App;
pub use state::workspace::Before;

/// No window could be opened.
#[derive(Debug)]
pub struct Error(eframe::Error);

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // The windowing library puts a place in its own source before the cause.
        let whole = self.0.to_string();
        let cause = whole.split_once(".rs:").and_then(|(_, rest)| rest.split_once(": ")).map_or(&*whole, |it| it.1);
        write!(
            f,
            "cannot open a window: {cause}\nThe viewer needs a display and a Vulkan, Metal or DirectX 12 driver. On Debian \
             and Ubuntu: apt-get install libxkbcommon-x11-0 libxcursor1 libxi6 libx11-xcb1 mesa-vulkan-drivers libvulkan1"
        )
    }
}

impl std::error::Error for Error {}

/// Shows the window until it is closed. Call it on the main thread.
///
/// Without a session it shows the start screen. `saved_at` is the `.ron` file that the session came from, if any.
/// With `before`, it shows what a compiler did to make the session's text from that.
pub fn run(session: Option<Session>, saved_at: Option<PathBuf>, before: Option<Before>) -> Result<(), Error> {
    let icon = eframe::icon_data::from_png_bytes(include_bytes!("../../assets/icon.png")).expect("the icon is a PNG");
    let viewport = egui::ViewportBuilder::default()
        .with_app_id("fusescope")
        .with_icon(icon)
        .with_inner_size([1440.0, 900.0])
        .with_min_inner_size([960.0, 560.0]);
    let create = |context: &eframe::CreationContext| {
        let mut app = App::new(context);
        session.into_iter().for_each(|session| app.open(&context.egui_ctx, session, saved_at.clone()));
        before.into_iter().for_each(|before| app.compare(before));
        Ok(Box::new(app) as Box<dyn eframe::App>)
    };
    eframe::run_native("fusescope", eframe::NativeOptions { viewport, ..Default::default() }, Box::new(create))
        .map_err(Error)
}
