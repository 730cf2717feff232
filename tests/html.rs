//! The page, as headless Chromium lays it out.

use serde_json::Value;

use crate::reports::hostile_project;
use crate::support::*;

const PROBE: &str = r#"<iframe src="out.html" width="1000" onload="
    const page = contentDocument, all = (selector) => [...page.querySelectorAll(selector)];
    const drawn = (selector) => all('figure > svg > ' + selector).filter((path) => path.getTotalLength() > 0 || path.matches('.dots')).length;
    document.body.textContent = JSON.stringify({
        active: all('script, a, img, iframe, link, [src], [href]').length,
        overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
        statuses: all('summary .status').map((status) => status.textContent),
        names: all('.name').map((name) => name.textContent),
        captions: all('figcaption').map((caption) => caption.textContent),
        ticks: all('figure:last-of-type svg text').map((tick) => tick.textContent),
        bands: drawn('.band'), crosses: drawn('.crosses'), elements: all('*').length,
        tips: all('figure > svg > circle > title').map((tip) => tip.textContent).slice(0, 50),
        frames: all('.flame svg svg').map((frame) => [frame.querySelector('text').textContent, frame.querySelector('.bad')?.getAttribute('opacity')]),
        headers: all('th').map((cell) => cell.textContent), occasion: page.querySelector('.occasion').textContent,
        rows: all('tr').length + all('.more pre').reduce((sum, text) => sum + text.textContent.split('\n').length, 0),
        shown: [0, 1].map(() => {
            const count = (selector) => all(selector).filter((own) => own.checkVisibility({ visibilityProperty: true })).length;
            const shown = { seeds: count('.seed'), logs: count('.log') };
            all('input').forEach((box) => box.click());
            return shown;
        }),
        background: contentWindow.getComputedStyle(page.body).backgroundColor,
    }).replaceAll('<', '\\u003c').replaceAll('>', '\\u003e').replaceAll('&', '\\u0026');"></iframe>"#;

fn in_browser(project: &Project, flags: &[&str]) -> Value {
    project.write("probe.html", PROBE);
    need("chromium");
    let mut browser = project.program("chromium");
    browser.args("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update".split(' '));
    browser
        .args(["--disable-sync", "--allow-file-access-from-files", "--user-data-dir=../browser", "--dump-dom"])
        .args(flags);
    browser.args(rustix::process::geteuid().is_root().then_some("--no-sandbox")).arg(project.path("probe.html"));
    let dom = Ran::of(&mut browser).exits(0).stdout;
    serde_json::from_str(dom.split_once("<body>").unwrap().1.split_once("</body>").unwrap().0)
        .unwrap_or_else(|_| panic!("{dom}"))
}

#[test]
fn hostile_text_stays_text_and_failures_come_first_in_light_and_dark() {
    let project = hostile_project();
    project.run("--env DROP=1e9 --report out.html").exits(2);
    let light = in_browser(&project, &[]);
    assert_eq!((&light["active"], &light["overflows"]), (&0.into(), &false.into()));
    assert_eq!(light["statuses"], serde_json::json!(["FAIL", "ERROR", "PASS", "SKIP"]));
    assert!(light["names"][0].as_str().unwrap().contains("<script>alert(1)</script>|]]>"));
    assert_ne!(in_browser(&project, &["--force-dark-mode"])["background"], light["background"]);
}

#[test]
fn curves_seeds_samples_sweeps_and_history_are_drawn() {
    let project = Project::zoo();
    let suite = "zoo.wasm --bench bench_curve --bench bench_timed_work";
    project.run(suite).exits(0);
    project.commit("first");
    project.run(&format!("{suite} --env SHIFT=-0.1 --report out.html")).exits(1);
    let page = in_browser(&project, &[]);
    for caption in ["min:loss, lower is better", "each seed now", "time of one iteration", "bench_curve: accuracy"] {
        assert!(page["captions"].to_string().contains(caption), "{caption}: {page}");
    }
    for caption in ["min:loss: paired difference", "bench_curve: accuracy of each value"] {
        assert!(page["captions"].to_string().contains(caption), "{caption}: {page}");
    }
    assert_eq!((&page["bands"], &page["crosses"]), (&11.into(), &5.into()));
    assert!(
        page["tips"].to_string().contains("current: ")
            && page["shown"][0] == serde_json::json!({"seeds": 0, "logs": 0})
    );
    assert!(page["shown"][1]["seeds"].as_u64() >= Some(12) && page["shown"][1]["logs"].as_u64() >= Some(1), "{page}");
    let (occasion, commit) = (page["occasion"].as_str().unwrap(), project.git("rev-parse --short=7 HEAD"));
    assert!(occasion.contains(&commit) && occasion.ends_with("--env SHIFT --report out.html"), "{occasion}");
    project.run(&format!("update --yes {suite} --env SHIFT=-0.1")).exits(0);
    project.commit("second");
    project.run("show --history --report out.html").exits(0);
    let history = in_browser(&project, &[]);
    assert!(history["captions"].to_string().contains("min:loss at step 5"));
    assert!(
        ["min:loss at step 5", "accuracy at step 5", "fuel"]
            .iter()
            .all(|own| history["headers"].to_string().contains(own))
    );
    assert!(history["ticks"].to_string().contains(&project.git("rev-parse --short=7 HEAD")));
}

#[test]
fn a_large_report_stays_small() {
    let project = Project::zoo();
    let names: Vec<String> = (0..200).map(|index| format!("n{index}")).collect();
    let many = |offset| component(&names.iter().map(|name| (name.as_str(), offset)).collect::<Vec<_>>());
    let suite = "many.wat zoo.wasm --bench 'bench_n*' --bench bench_curve_rate=2 --env STEPS=10000";
    project.write("many.wat", many(0.0)).run(suite).exits(0);
    project.write("many.wat", many(0.1)).run(&format!("{suite} --env SHIFT=-0.1 --report out.html")).exits(1);
    let page = in_browser(&project, &[]);
    assert_eq!((page["statuses"].as_array().unwrap().len(), &page["statuses"][0]), (201, &"FAIL".into()));
    assert!(project.read("out.html").len() < 4 << 20 && page["elements"].as_u64() < Some(30_000));
    assert!(page["rows"].as_u64() > Some(20_000));
}

#[test]
fn the_flame_graph_marks_the_function_that_burns_more() {
    let (project, source) = (
        Project::new(),
        "def slow(): return sum(range(N))\ndef same(): return sum(range(500))\ndef bench_x(): return slow() + same()",
    );
    project.write("old/b.py", source.replace('N', "100")).write("new/b.py", source.replace('N', "200"));
    project.run("compare old new --report out.html").exits(1);
    let page = in_browser(&project, &[]);
    assert!(page["frames"].as_array().unwrap().contains(&serde_json::json!(["slow (b.py)", "0.75"])), "{page}");
    assert!(page["frames"].to_string().contains("same (b.py)") && page["overflows"] == false);
}
