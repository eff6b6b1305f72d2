"""report.html is self-contained, and legible at any screen width."""

import pytest

from tests.browser import CHROMIUM_FLAGS, CHROMIUM_PATH
from tests.report.helpers import ReportPage, list_figure_names


def test_page_references_no_external_resource(regression_sweep):
    tags = ReportPage(regression_sweep).tags
    assert not {"script", "link", "iframe", "object", "svg", "r"} & {tag for tag, _ in tags}
    urls = [attributes[key] for _, attributes in tags for key in ("src", "href") if key in attributes]
    assert all(url.startswith(("data:image/svg+xml", "#")) for url in urls)
    assert sum(tag == "img" for tag, _ in tags) == len(list_figure_names(regression_sweep))


@pytest.mark.slow
@pytest.mark.parametrize("viewport_width", [390, 1280])
def test_browser_shows_legible_figures_without_requests(regression_sweep, viewport_width):
    playwright = pytest.importorskip("playwright.sync_api")
    if not CHROMIUM_PATH:
        pytest.skip("chromium is not on PATH")
    page_url = (regression_sweep.path / "report.html").as_uri()
    requested_urls = []
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=CHROMIUM_PATH, args=CHROMIUM_FLAGS).new_page()
        page.on("request", lambda request: requested_urls.append(request.url))
        page.set_viewport_size({"width": viewport_width, "height": 800})
        page.goto(page_url)
        recommendation_box = page.locator(".lead").bounding_box()
        assert recommendation_box["y"] + recommendation_box["height"] < 800
        assert page.locator("#curves").is_visible()
        assert not page.locator("#methods").is_visible()

        page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
        label_pixels = 8 * 96 / 72  # an 8-point label in an unscaled image
        for image in page.locator("img").all():
            box = image.bounding_box()
            assert box["x"] + box["width"] <= viewport_width  # so its legend is visible too
            image.click()
            assert label_pixels * image.evaluate("image => image.width / image.naturalWidth") >= 9.5
        assert page.evaluate(
            """[...document.querySelectorAll('.scroll')].every(box =>
                box.scrollWidth <= box.clientWidth + 1 || box.previousElementSibling?.matches('.scroll-hint')
                && box.previousElementSibling.checkVisibility())"""
        )
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert [url for url in requested_urls if not url.startswith("data:")] == [page_url]
