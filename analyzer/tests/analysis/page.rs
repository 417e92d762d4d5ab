//! The HTML page, in a real browser.

use std::net::TcpListener;
use std::process::Command;

use fusescope_analyzer::Options;
use fusescope_testing::run_tool;

use crate::support::{BLUR, MUST_NOT_FUSE};

/// The page's elements after Chromium has loaded it. No name resolves, so nothing can leave this machine.
fn loaded(page: &str) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("page.html");
    std::fs::write(&path, page).unwrap();
    let mut command = Command::new("chromium");
    command.args(["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"]);
    command.arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1").arg("--no-proxy-server");
    let output =
        run_tool(command.arg(format!("--user-data-dir={}", folder.path().join("profile").display())).arg(path))?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Some(String::from_utf8(output.stdout).unwrap())
}

#[test]
fn a_browser_shows_the_pictures_and_names_stay_text() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let name = format!("</title></text></svg><img src=//{}><script>x</script>&lt;", server.local_addr().unwrap());
    let located =
        BLUR.replace("@blur", &format!("@\"{name}\"")).replace("\n  }\n", &format!("\n  }} loc(\"{name}\")\n"));
    let page = fusescope_analyzer::analyze(&name, &(located + MUST_NOT_FUSE), &Options::default()).html();
    let Some(elements) = loaded(&page) else { return };
    let count = |text: &str| elements.matches(text).count();
    assert_eq!([count("<svg role=\"img\" aria-label=\"graph\""), count("aria-label=\"roofline\"")], [2, 2]);
    assert_eq!([count("<img"), count("<script"), count("<link"), count("url(")], [0; 4]);
    assert!(count("<circle") >= 2 && count("class=\"edge illegal\"") == 1, "{elements}");
    assert!(count("&lt;script&gt;x&lt;/script&gt;&amp;lt;") >= 3, "{elements}");
    assert!(count("class=\"name\">&lt;/title&gt;") == 1, "{elements}");
    assert!(server.accept().is_err());
}
