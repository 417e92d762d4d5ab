use crate::{Window, sample};

#[test]
fn kernels_sort_and_select_and_follow_the_machine() {
    let mut window = Window::small(sample("attention"));
    window.click_all(&["GPU", "Nests 1 and 3", "Forbid", "Kernels"]);
    window.shows("Predicted for h100");
    let mut rows = window.labels("Kernel of nests ");
    assert!(rows.len() > 1);
    window.click("Sort by Kernel");
    let ascending = window.labels("Kernel of nests ");
    window.click("Sort by Kernel");
    assert!(window.labels("Kernel of nests ").iter().rev().eq(&ascending));
    rows.sort();
    window.click(&format!("Kernel of nests {}", rows[0]));
    window.shows("ITS KERNEL");
    window.click_all(&["Machine", "a100"]);
    window.shows("Predicted for a100");
    window.click("Roofline");
    assert!(window.node("Roofline plot").value().unwrap().contains("matmul over 24×40×16"));
}

#[test]
fn buffers_tell_their_roles_and_what_fusion_leaves_of_them() {
    let mut window = Window::small(sample("blur"));
    window.click_all(&["Kernels", "Buffers"]);
    let words = window.words();
    let row: Vec<&str> =
        words.lines().skip_while(|line| *line != "%across").filter(|it| !it.starts_with("Buffer ")).collect();
    let mut row: Vec<&str> = row.into_iter().take(12).collect();
    row.dedup();
    assert_eq!(row[..4], ["%across", "temporary", "37×51 f32", "7.4 KiB"], "{words}");
    assert!(row[4].ends_with(" B"), "{row:?}");
}

#[test]
fn runs_are_kept_and_stand_beside_the_prediction() {
    let mut window = Window::with_sample("Pointwise chain");
    window.click_all(&["Kernels", "Run kernels", "Price for this device"]);
    window.shows("Run 1 is measured on ");
    assert!(!window.words().lines().any(|cell| cell == "–"), "{}", window.words());

    window.click_all(&["Nests 0 and 1", "Forbid", "Run kernels"]);
    assert_eq!(window.labels("Sort by Run "), ["2", "1"]);
    assert!(window.words().lines().any(|cell| cell == "–"), "the first run had neither of the two kernels");
    window.click("Run");
    window.shows(", 1 forbid, on ");
    window.shows("× the time of Run 1: ");
    window.click("Shown run");
    let first = format!("Run 1: {}", window.labels("Run 1: ")[0]);
    window.click(&first);
    window.shows("from before your last change");
}
