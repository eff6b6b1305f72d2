"""The dashboard in a browser. If a new MLflow fails this, update bpexp/tracking/mlflow_internals.py."""

import json
import re
from contextlib import closing
from urllib.parse import urlsplit

import pytest

import bpexp
from bpexp.storage.sweep_directory import SweepDirectory
from tests.browser import CHROMIUM_FLAGS, CHROMIUM_PATH
from tests.tracking.helpers import RUN_NAMES, fetch_experiment, fetch_runs, run_dashboard

PLOTS_EXPRESSION = "[...document.querySelectorAll('.js-plotly-plot:has(.js-line)')]"
IS_UNTRUNCATED_FUNCTION = """paragraph => [paragraph.parentElement, paragraph.parentElement.parentElement]
    .every(container => container.scrollHeight <= container.clientHeight + 1)"""
# Some installers leave this wrong MIME type in the Windows registry.
LAUNCH_SCRIPT = (
    "import mimetypes; mimetypes.add_type('text/plain', '.js'); from bpexp.cli.main import run; run()"
)

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM_PATH, reason="Chromium is not installed")]


def assert_shows_curves(page, sweep_path):
    page.wait_for_url(re.compile(f"/experiments/{fetch_experiment(sweep_path).experiment_id}/runs(\\?|$)"))
    page.wait_for_function(
        f"() => {PLOTS_EXPRESSION}.filter(plot => plot.querySelectorAll('.js-line').length >= 3).length == 2"
    )
    assert page.evaluate(f"{PLOTS_EXPRESSION}.map(plot => plot.layout.yaxis.type)") == ["log", "log"]
    for trace_names in page.evaluate(f"{PLOTS_EXPRESSION}.map(plot => plot.data.map(trace => trace.name))"):
        assert {name.removeprefix("★ ") for name in trace_names} >= set(RUN_NAMES)


def test_view_persists_across_reload_and_navigation(add_sweep):
    from playwright.sync_api import expect, sync_playwright

    older_path = add_sweep("older")
    latest_path = add_sweep("latest", delay_seconds=60)
    requested_urls = []
    with (
        run_dashboard(latest_path.parent, python_arguments=("-c", LAUNCH_SCRIPT)) as (server, dashboard_url),
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=CHROMIUM_PATH, args=CHROMIUM_FLAGS)) as browser,
    ):
        page = browser.new_page(viewport={"width": 1100, "height": 1100})
        page.set_default_timeout(120_000)
        page.on("request", lambda request: requested_urls.append(urlsplit(request.url)))
        page.goto(dashboard_url)
        assert_shows_curves(page, latest_path)
        chart_titles = page.locator("[data-testid$=runs-card] h4").all_inner_texts()
        assert chart_titles == ["val_nrmse", "curve_train_mse", "committee_rmse", "curve_val_mse"]
        assert not page.get_by_text("Ask questions about your experiments").is_visible()
        recommendation = SweepDirectory(latest_path).load_summary().recommendation.render("en")
        assert page.get_by_text(recommendation[:30]).first.evaluate(IS_UNTRUNCATED_FUNCTION)

        page.reload()
        assert_shows_curves(page, latest_path)

        page.get_by_role("link", name="★").first.click()
        page.get_by_role("tab", name="Artifacts").wait_for()
        run_url = page.url.partition("?")[0]
        page.go_back()
        assert_shows_curves(page, latest_path)

        page.get_by_role("link", name="Experiments").first.click()
        page.get_by_role("link", name="older").click()
        assert_shows_curves(page, older_path)

        page.set_viewport_size({"width": 1800, "height": 900})  # a narrow report has no links
        page.goto(f"{run_url}/artifacts/report.html")
        report = page.frame_locator("iframe#html")
        last_link = report.locator('a[href^="#"]').last
        last_link.click()
        expect(report.locator(last_link.get_attribute("href"))).to_be_in_viewport(timeout=30_000)

        page.get_by_role("link", name="Models", exact=True).click()
        page.locator('a[href*="/models/m-"]').first.click()
        page.get_by_role("button", name="Register model").click()
        page.get_by_role("dialog").get_by_role("combobox").click()
        page.get_by_text("Create New Model", exact=True).click()
        page.get_by_placeholder("Input a model name").fill("registered")
        with page.expect_response("**/model-versions/create"):
            page.get_by_role("dialog").get_by_role("button", name="Register").click()
        assert bpexp.load("models:/registered/1", out=latest_path.parent).directory.path == latest_path

        server.kill()
        assert len(server.stderr.read().splitlines()) == 2  # so that the URL stays on the screen
    requested_hosts = {url.netloc for url in requested_urls if url.scheme.startswith("http")}
    assert requested_hosts == {urlsplit(dashboard_url).netloc}


def test_race_with_diverged_run_is_readable_in_chart_table_and_comparison(quick_sweep):
    from playwright.sync_api import expect, sync_playwright

    race_overrides = ("algo=gd", "algo.lr=0.02,0.1,5", "train.goal=0.05", "rank_by=goal", "train.max_fail=0")
    sweep_path = quick_sweep("data=sine", "net.hidden=[3,2]", "train.epochs=777", *race_overrides).folder
    with (
        run_dashboard(sweep_path.parent) as (_, dashboard_url),
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=CHROMIUM_PATH, args=CHROMIUM_FLAGS)) as browser,
    ):
        page = browser.new_page(viewport={"width": 1500, "height": 1000})
        page.set_default_timeout(120_000)
        page.goto(dashboard_url)
        goal_lines = page.locator(".js-line[style*=dasharray]")
        expect(goal_lines).to_have_count(2 * 3, timeout=120_000)  # MLflow draws each line raw and smoothed
        losses = page.evaluate(f"{PLOTS_EXPRESSION}[0].data.flatMap(trace => trace.y)")
        max_plotted_loss = 10 ** page.evaluate(f"{PLOTS_EXPRESSION}[0].layout.yaxis.range[1]")
        assert max_plotted_loss < 1000 < max(losses)
        expect(goal_lines.last).to_have_css("stroke", "rgb(128, 128, 128)")

        plot_area = page.locator(".js-plotly-plot:has(.js-line) .nsewdrag").first
        plot_area.hover(position={"x": 219, "y": 50}, force=True)
        plot_area.hover(position={"x": 220, "y": 50}, force=True)
        tooltip = page.get_by_text(re.compile(r"^Step \d+$")).locator("..")
        for learning_rate in ("0.02", "0.1"):
            expect(tooltip).to_contain_text(f"algo.lr={learning_rate} ", timeout=30_000)

        page.locator("label:has([value=TABLE])").click()
        for key in ("rank", "epochs_to_goal", "committee_rmse"):
            expect(page.locator(f'.ag-header-cell[col-id="metrics.`{key}`"]')).to_be_in_viewport(
                timeout=30_000
            )

        runs = sorted(fetch_runs(sweep_path), key=lambda run: run.data.metrics["rank"])
        run_ids = json.dumps([run.info.run_id for run in runs])
        experiment_ids = json.dumps([runs[0].info.experiment_id])
        server_url = dashboard_url.partition("#")[0]
        page.goto(f"{server_url}#/compare-runs?runs={run_ids}&experiments={experiment_ids}")
        page.get_by_text("No common artifacts").wait_for()
        page.wait_for_timeout(3000)  # the same text shows while the lists of artifacts load
        assert page.get_by_text("No common artifacts").is_visible()
