import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from zla_analysis import Result, figures, group
from zla_analysis.plotting import save_figure
from zla_analysis.report import write_report
from zla_env import Code, Game, InputError, optimal_code

HOSTILE = ["<script>window.hacked=1</script>", "$x_$", "</script><img src=x onerror=hacked=1>"]


def run(length, right=True, seed=0, labels=None, name="run", **settings):
    code = Code(
        [[n] * (length - 1) for n in (1, 2, 3)], None, 4, 6, True, [0, 1, 2 * right], labels
    )
    row = {"episodes": 10, "seconds": 1, "accuracy_uniform": 1, "mean_length_weighted": length}
    return Result(name, code, {"algorithm": "hybrid", "length_cost": 0} | settings, seed, {}, [row])


def test_only_successes_of_one_setting_are_averaged():
    results = [run(2), run(4, seed=1), run(6, right=False, seed=2), run(3, length_cost=0.5)]
    settings = group(results)
    assert [(s.label, s.tally) for s in settings] == [
        ("length_cost 0", "2 of 3 succeeded"),
        ("length_cost 0.5", "1 of 1 succeeded"),
    ]
    lines = figures.figure4(settings).axes[0].lines
    assert [line.get_ydata().tolist() for line in lines[:3]] == [[3, 3, 3], [3, 3, 3], [1, 2, 2]]


def test_files_with_unknown_settings_are_never_pooled():
    code = optimal_code(Game(5))
    assert len(group([Result("a", code), Result("b", code)])) == 2


def test_figure_1_ranks_by_frequency_and_counts_eos_for_words_too():
    lines = figures.figure1(Code([[1, 1], [], [2]], [1, 3, 2])).axes[0].lines
    curves = {line.get_label(): line.get_ydata().tolist() for line in lines}
    assert curves["code"] == [1, 2, 3]
    assert curves["English (+ eos)"] == [4, 3, 4]  # the, to, and


@pytest.mark.parametrize(
    ("kind", "start"), [("pdf", b"%PDF"), ("svg", b"<?xml"), ("png", b"\x89PNG")]
)
def test_figures_save_with_any_name_in_the_legend(tmp_path, kind, start):
    save_figure(figures.figure5(group([Result("_$x_$", run(3).code)])), tmp_path / f"f.{kind}")
    assert (tmp_path / f"f.{kind}").read_bytes().startswith(start)


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(InputError, match="pdf, svg, png"):
        save_figure(figures.figure5(run(3).code), tmp_path / "f.doc")


@pytest.mark.parametrize(
    "code", [Code([[]]), Code(np.ones((9, 1), int), max_len=2), Code([[1]], eos=False)]
)
def test_degenerate_codes_get_a_report(tmp_path, code):
    write_report([Result("odd", code)], tmp_path / "report.html")
    assert "Verdict: not significant" in (tmp_path / "report.html").read_text()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_the_page_in_a_browser(tmp_path):
    results = [run(3, labels=HOSTILE, name=HOSTILE[2]), run(2, right=False, length_cost=0.5)]
    write_report(results, tmp_path / "report.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        problems = []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda r: r.url.endswith("report.html") or problems.append(r.url))
        page.goto((tmp_path / "report.html").as_uri())

        expect(page.locator("section").first).to_contain_text("Verdict:")
        expect(page.locator("#verdict")).to_contain_text("did not succeed")
        drawn = page.evaluate("[...document.images].map(i => i.naturalWidth > 0)")
        assert drawn == [True] * 6
        names = page.locator("#entries td:nth-child(2)")
        expect(names).to_have_text(HOSTILE)
        page.fill("#search", "$X_")
        expect(names).to_have_text(["$x_$"])
        page.fill("#search", "3 3")
        expect(names).to_have_text(HOSTILE[2:])
        page.select_option("#run", index=1)
        page.fill("#search", "wrong")
        expect(names).to_have_text(["2"])
        assert page.evaluate("window.hacked") is None
        assert problems == []
