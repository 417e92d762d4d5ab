use std::fs;

use fusescope_analysis::session::Session;
use serde_json::json;

use crate::{Desk, sample};

/// Never edit these files: every later version must read them as they are.
const VERSION_1: &str = include_str!("released/version1.ron");
const VERSION_2: &str = include_str!("released/version2.ron");

fn saved(flags: &str) -> Desk {
    let desk = Desk::with(&["pointwise"]);
    desk.run(&format!("analyze pointwise.mlir --save work.ron {flags}")).exits(0);
    desk
}

#[test]
fn a_session_of_version_1_still_means_the_same() {
    let desk = Desk::with(&[]);
    desk.write("old.ron", VERSION_1);
    let function = desk.function("old.ron");
    assert_eq!((&function["plan"]["groups"], &function["plan"]["target"]), (&json!([[0], [1, 2]]), &json!("gpu")));
    assert!(function["decisions"].as_array().unwrap().iter().all(|decision| decision["status"] == "applied"));
    // No field is dropped on the way through, though new ones may join.
    Session::load(&desk.path("old.ron")).unwrap().save(&desk.path("new.ron")).unwrap();
    let new = desk.read("new.ron");
    let mut lines = new.lines();
    VERSION_1
        .replace("version: 1,", "version: 2,")
        .lines()
        .for_each(|old| assert!(lines.any(|line| line == old), "{old}"));
}

/// The first release left the two operations of `dialect` opaque, so the others were nests 0, 1 and 2.
fn after_operations_of(dialect: &str) -> String {
    format!(
        "func.func @f(%x: tensor<8x8xf32>) -> tensor<64xf32> {{
           %twice = \"{dialect}.add\"(%x, %x) : (tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
           %flat = \"{dialect}.reshape\"(%twice) : (tensor<8x8xf32>) -> tensor<64xf32>
           %negated = arith.negf %flat : tensor<64xf32>
           %squared = arith.mulf %negated, %negated : tensor<64xf32>
           %root = math.sqrt %squared : tensor<64xf32>
           return %root : tensor<64xf32>
         }}"
    )
}

#[test]
fn a_decision_of_version_1_finds_its_nests_among_operations_that_have_become_nests() {
    let desk = Desk::with(&[]);
    desk.write("opaque.mlir", after_operations_of("unknown"));
    let then = desk.function("opaque.mlir");
    let fingerprint = |id: usize| format!("Fingerprint({})", then["nests"][id]["fingerprint"]);
    for [source, destination] in [["Id(0)", "Id(1)"].map(str::to_owned), [0, 1].map(fingerprint)] {
        let decision = format!("(source: {source}, destination: {destination}, choice: Forbid)");
        let lines = json!(after_operations_of("stablehlo").lines().collect::<Vec<_>>());
        desk.write("old.ron", format!("(version: 1, options: (decisions: [{decision}]), source: {lines})"));
        // Saved again, it must not be renumbered a second time.
        desk.run("analyze old.ron --save new.ron").exits(0);
        for session in ["old.ron", "new.ron"] {
            let now = desk.function(session);
            let found = ["source", "destination", "status"].map(|field| &now["decisions"][0][field]);
            assert_eq!(json!(found), json!([1, 2, "applied"]), "{session}: {decision}");
            assert_ne!(now["nests"][1]["fingerprint"], then["nests"][0]["fingerprint"]);
        }
    }
}

#[test]
fn a_session_of_version_2_keeps_its_measured_machine() {
    let desk = Desk::with(&[]);
    desk.write("old.ron", VERSION_2);
    let function = desk.function("old.ron");
    assert_eq!(
        (&function["plan"]["groups"], &function["plan"]["machine"]),
        (&json!([[0], [1, 2]]), &json!("workstation"))
    );
    assert_eq!([0, 1].map(|at| &function["decisions"][at]["status"]), ["applied", "applied"]);
    Session::load(&desk.path("old.ron")).unwrap().save(&desk.path("new.ron")).unwrap();
    assert_eq!(desk.read("new.ron"), VERSION_2);
}

#[test]
fn the_sample_session_agrees_with_its_source() {
    let desk = Desk::with(&["harris"]);
    desk.write("two.ron", include_str!("../../../samples/harris_in_two.ron"));
    assert_eq!(desk.run("fuse two.ron").exits(0).err, "");
    assert_eq!(desk.groups("two.ron"), "[[0,1,2,3,4],[5,6,7,8]]");
}

#[test]
fn a_session_gives_the_same_report_after_its_source_is_deleted() {
    let desk = saved("--forbid 0,1 --target gpu");
    let before = desk.run("analyze pointwise.mlir --forbid 0,1 --target gpu --format json").exits(0).out;
    fs::remove_file(desk.path("pointwise.mlir")).unwrap();
    assert_eq!(desk.run("analyze work.ron --format json").exits(0).out, before);
    assert!(desk.read("work.ron").contains("\n        \"  affine.for %i = 0 to 4096 {\",\n"));
}

#[test]
fn saving_again_changes_nothing_and_a_later_decision_replaces_an_earlier() {
    let desk = saved("--forbid 0,1");
    let first = desk.read("work.ron");
    desk.run("analyze work.ron --forbid 1,0 --save work.ron").exits(0);
    assert_eq!(desk.read("work.ron"), first);
    desk.run("analyze work.ron --pin 0,1 --save work.ron").exits(0);
    assert_eq!(desk.groups("work.ron"), "[[0,1,2]]");
    assert!(!desk.read("work.ron").contains("Forbid"));
}

#[test]
fn decisions_outlive_edits_elsewhere_and_the_others_are_listed() {
    let desk = saved("--forbid 0,1 --forbid 1,2");
    desk.write("pointwise.mlir", format!("\n\n{}", sample("pointwise").replace("arith.mulf", "arith.divf")));
    let run = desk.run("analyze work.ron --format json").exits(0).tells("pointwise.mlir has changed").tells("warning");
    let function = &run.json()[0]["functions"][0];
    assert_eq!(function["plan"]["groups"], json!([[0], [1, 2]]));
    assert_eq!([0, 1].map(|at| &function["decisions"][at]["status"]), ["applied", "stale"]);
    assert_eq!(desk.groups("work.ron --saved-source"), "[[0],[1],[2]]");
}

#[test]
fn edits_that_only_the_session_holds_are_kept() {
    let desk = saved("");
    let mut session = Session::load(&desk.path("work.ron")).unwrap();
    session.source = session.source.replace("@pointwise", "@\"ed\\\\ited\"").replace('\n', "\r\n");
    session.save(&desk.path("work.ron")).unwrap();
    assert_eq!(Session::load(&desk.path("work.ron")).unwrap(), session);
}

#[test]
fn a_session_cannot_pull_in_a_file_that_is_not_mlir() {
    let desk = saved("");
    desk.write("diary.txt", "dear diary");
    desk.write("work.ron", desk.read("work.ron").replace("pointwise.mlir", "diary.txt"));
    desk.run("analyze work.ron --save work.ron").exits(0).prints("@pointwise");
    assert!(!desk.read("work.ron").contains("dear diary"));
}

#[test]
fn a_newer_or_damaged_session_is_named_and_never_overwritten() {
    let desk = saved("");
    let good = desk.read("work.ron");
    for (text, cause) in [
        (good.replace("version: 2,", "version: 3,\n    future: Thing(a: [1]),"), "format version 3"),
        (good.replace("version: 2,", "version: 4,"), "format version 4"),
        (good[..good.len() / 2].to_owned(), "damaged at line"),
        (good.replace("source:", "sauce:"), "sauce"),
        (good.replace("may_alias:", "may_alais:"), "may_alais"),
        ("[".repeat(100_000), "damaged at line 1"),
    ] {
        desk.write("work.ron", &text);
        desk.run("analyze work.ron").exits(1).tells("work.ron").tells(cause);
        desk.run("analyze pointwise.mlir --save work.ron").exits(1).tells("not overwritten").tells(cause);
        assert_eq!(desk.read("work.ron"), text);
    }
}

#[cfg(unix)]
#[test]
fn a_save_that_runs_out_of_room_or_is_killed_leaves_the_old_session_whole() {
    let desk = saved("");
    let old = desk.read("work.ron");
    // Past the file size limit a write fails, and the process is killed unless it ignores the signal.
    let save = "ulimit -c 0 -f 1; exec $0 analyze pointwise.mlir --forbid 0,1 --save work.ron";
    desk.shell(&format!("trap '' XFSZ; {save}")).exits(1).tells("work.ron");
    assert_eq!(desk.list("."), ["pointwise.mlir", "work.ron"]);
    assert_eq!(desk.shell(save).status, None);
    assert_eq!(desk.read("work.ron"), old);
}

#[cfg(unix)]
#[test]
fn a_save_keeps_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let desk = saved("");
    let mode = |name| fs::metadata(desk.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode("work.ron"), mode("pointwise.mlir"));
    fs::set_permissions(desk.path("work.ron"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("work.ron", desk.path("link.ron")).unwrap();
    desk.run("analyze pointwise.mlir --forbid 0,1 --save link.ron").exits(0);
    assert!(desk.path("link.ron").is_symlink() && desk.read("work.ron").contains("Forbid"));
    assert_eq!(mode("work.ron"), 0o640);
    fs::set_permissions(desk.path("work.ron"), fs::Permissions::from_mode(0o440)).unwrap();
    desk.run("analyze pointwise.mlir --save work.ron").exits(1).tells("read-only");
}
