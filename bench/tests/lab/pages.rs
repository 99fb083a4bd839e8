//! The HTML reports, in Chromium.

use std::fs;
use std::process::Command;

use peaberry_harness::{Run, repository};
use serde_json::{Value, json};

use crate::{Desk, says};

const HELPERS: &str = r#"
    const all = selector => [...document.querySelectorAll(selector)];
    const last = selector => all(selector).at(-1);
    const rows = () => [...last("main > .table > table").tBodies[0].rows].filter(row => row.className !== "details");
    const column = index => rows().map(row => row.cells[index].textContent);
"#;

impl Desk {
    /// Opens `page.html` and gives what `script` returns there, once the page has drawn itself without an error.
    fn browse(&self, script: &str) -> Value {
        let page = fs::read_to_string(self.path("page.html")).unwrap();
        let page =
            page.replacen("<body>", "<body><script>let problem; onerror = alert = text => problem = text</script>", 1);
        let probe = format!(
            r#"<script>{{ {HELPERS}
                let answer;
                try {{ answer = {{ value: (() => {{ {script} }})(), problem }} }} catch (error) {{ answer = {{ problem: `${{error}}` }} }}
                const bytes = new TextEncoder().encode(JSON.stringify(answer));
                document.documentElement.replaceChildren(`ANSWER[${{bytes}}]ANSWER`);
            }}</script>"#
        );
        fs::write(self.path("probed.html"), page + &probe).unwrap();
        let mut chromium = Command::new("chromium");
        chromium.args(["--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--dump-dom"]);
        chromium.args(["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]);
        chromium.arg(format!("--user-data-dir={}", self.path("chromium").display())).arg(self.path("probed.html"));
        let run = Run::of(&mut chromium).successful();
        let bytes: Vec<u8> = serde_json::from_str(run.stdout.split("ANSWER").nth(1).expect("an answer")).unwrap();
        let mut answer: Value = serde_json::from_slice(&bytes).unwrap();
        assert_eq!(answer["problem"], Value::Null);
        answer["value"].take()
    }
}

#[test]
fn the_page_of_sites_sorts_filters_and_unfolds() {
    let desk = Desk::with("examples/Shapes");
    fs::copy(repository().join("bench/examples/Shapes.java"), desk.path("Shapes.java")).unwrap();
    desk.lab("sites --html page.html --sources Shapes.java -- -Xbatch -XX:-TieredCompilation Shapes").successful();
    let seen = desk.browse(
        r#"const seen = { ranked: column(6), source: last(".marked").textContent.trim() };
        seen.shares = [...rows()[0].querySelectorAll(".bar span")].map(part => part.style.width);
        seen.lanes = all(".timeline g text").map(text => text.textContent.split(" (")[0]);
        const calls = last("main > .table > table").tHead.querySelectorAll("button")[2];
        calls.click();
        calls.click();
        seen.ascending = column(2);
        rows()[1].click();
        seen.unfolded = rows()[1].nextSibling.innerText.includes("300,000");
        last("input[type=checkbox]").click();
        seen.withJdk = rows().length;
        last("main > .table > .more").click();
        seen.more = rows().length;
        Object.assign(last("input[type=search]"), { value: "triangle" }).dispatchEvent(new Event("input"));
        return { ...seen, filtered: column(6) };"#,
    );
    let expected = json!({
        "ranked": ["Shapes.java:22", "Shapes.java:28", "Shapes.java:44"],
        "source": "22              sum += shape.area();",
        "shares": ["75%", "16.7%", "8.3%"],
        "lanes": ["turned monomorphic", "turned megamorphic", "compiled", "deoptimised"],
        "ascending": ["1", "300,000", "1,200,000"],
        "unfolded": true,
        "withJdk": 200,
        "more": 400,
        "filtered": ["Shapes.java:22"],
    });
    assert_eq!(seen, expected);
}

#[test]
fn names_stay_text() {
    const CLASS: &str = r#"<script>alert(1)<img src=x onerror=alert(2)>"'&amp\u001bc\u202e名前😀"#;
    const METHOD: &str = r#"méthode"\u001b]0\u0007\u000aдва"#;
    let desk = Desk::with("tests/programs/Names");
    let raw_class = CLASS.replace(r"\u001b", "\u{1b}").replace(r"\u202e", "\u{202e}");
    for (words, argument) in [("sites", None), ("trace", Some("*onerror*")), ("explain", Some(&*raw_class))] {
        let mut lab = desk.lab_command(&format!("{words} --html page.html --json report.json"));
        let run = Run::of(lab.args(argument).args(["--", "Names"])).successful();
        assert!(!run.stdout.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'), "{}", run.stdout);
        says(&run, &[CLASS]);
        says(&run, &[METHOD]);
        assert!(desk.json("report.json").to_string().contains(json!(raw_class).to_string().trim_matches('"')));
        let seen =
            desk.browse(r#"return [all("main :is(script, img, b)").length, document.title, last("main").innerText]"#);
        assert!(seen[0] == 0 && seen[1] != "owned", "{words}");
        assert!([CLASS, METHOD].iter().all(|name| seen[2].as_str().unwrap().contains(name)), "{words}: {}", seen[2]);
    }
}

#[test]
fn the_flame_graph_zooms_and_highlights() {
    let desk = Desk::with("examples/Shares");
    desk.lab("profile --html page.html -- Shares").successful();
    let seen = desk.browse(
        r#"const box = name => all(".flame div").find(box => box.title.startsWith(`${name}\n`));
        const seen = [parseFloat(box("Shares.half").style.width) < 60, box("Shares.half").title.includes("inlined")];
        box("Shares.half").click();
        seen.push(box("Shares.half").style.width, box("Shares.third") ?? "gone");
        Object.assign(all("input[type=search]")[0], { value: "step" }).dispatchEvent(new Event("input"));
        return [...seen, all(".flame .match").map(box => box.textContent)];"#,
    );
    assert_eq!(seen, json!([true, true, "100%", "gone", ["Shares.step"]]));
}

#[test]
fn names_in_a_time_profile_stay_text() {
    const NAME: &str = "</script><img src=x onerror=alert(2)>\"'&amp";
    let desk = Desk::with("examples/Shapes");
    let sample = fs::read_to_string(repository().join("vm/formats/samples/time-profile-1.json")).unwrap();
    let escaped = json!(NAME).to_string();
    fs::write(desk.path("time.json"), sample.replace("\"Shares.step\"", &escaped).replace("\"main\"", &escaped))
        .unwrap();
    says(&desk.lab("profile --html page.html time.json").successful(), &[NAME]);
    let seen = desk.browse(r#"return [all("main :is(script, img)").length, last("main").innerText]"#);
    assert!(seen[0] == 0 && seen[1].as_str().unwrap().contains(NAME), "{seen}");
}

#[test]
fn dispatch_and_compare_draw_curves() {
    const CURVES: &str = r#"return all("figure").map(figure => [figure.firstChild.textContent,
        [...figure.querySelectorAll("path")].filter(path => path.getTotalLength() > 0).length])"#;
    let desk = Desk::with("examples/Shapes");
    let choices = "--tier compiled --caches mono --receivers 1,3 --order random --position 1,5 --time 1";
    desk.lab(&format!("dispatch {choices} --html page.html --json costs.json")).successful();
    // One static case, two of each other kind and one more position; hashed, scanned and on HotSpot.
    let results = desk.json("costs.json")["results"].take();
    assert_eq!(results.as_array().unwrap().len(), 12 * 3);
    assert!(results.as_array().unwrap().iter().all(|result| result["ns_per_call"]["low"].as_f64() > Some(0.0)));
    let curves = desk.browse(CURVES);
    assert_eq!(
        [&curves[1], &curves[5]],
        [&json!(["virtual call, random order", 3]), &json!(["interface call, 3 classes, random order", 3])]
    );

    desk.lab("compare --runs 1 --html page.html -- Shapes").successful();
    let expected = json!([["Warm-up: the program's progress", 5], ["Warm-up: the compiler's progress", 5]]);
    assert_eq!(desk.browse(CURVES), expected);
}
