"""The page in headless Chromium. With `--basetemp DIR`, a screenshot of each case stays there."""

import os
import shutil

import numpy as np
import pytest
from attrs import evolve
from samples import HOSTILE, report_of
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from togsim_report import Listing, Track, front_to_html, to_html
from togsim_target import load_target

_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1400,2400",
)
PLOTS = ("timeline", "stalls", "roofline", "by-kernel", "by-module", "energy", "area")


@pytest.fixture(scope="module")
def browser():
    programs = shutil.which("chromium") or shutil.which("chromium-browser"), shutil.which("chromedriver")
    assert all(programs), "this suite needs chromium and chromedriver on PATH"
    options = webdriver.ChromeOptions()
    options.binary_location = programs[0]
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Chromium refuses to run as root with its sandbox.
    for flag in (*_FLAGS, *(["--no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(programs[1])) as driver:
        yield driver


@pytest.fixture
def show(browser, tmp_path):
    def show(report):
        (tmp_path / "report.html").write_text(to_html(report, lambda kernel: Listing(f"ir of {kernel.name}", "ret")))
        browser.get((tmp_path / "report.html").as_uri())
        until(browser, "document.body.dataset.drawn")

    yield show
    browser.save_screenshot(tmp_path / "page.png")
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0


def until(browser, condition: str):
    return WebDriverWait(browser, 60).until(lambda _: browser.execute_script(f"return {condition}"))


def text_of(browser, selector: str) -> str:
    return browser.find_element(By.CSS_SELECTOR, selector).get_attribute("textContent")


def test_every_chart_is_drawn_and_names_stay_text(browser, show) -> None:
    show(report_of(5, HOSTILE))
    for plot in PLOTS:
        assert browser.find_elements(By.CSS_SELECTOR, f"#{plot} .trace, #{plot} .hm")
    assert text_of(browser, "#detail-name") == f"Kernel 0: {HOSTILE}"
    assert text_of(browser, "#ir pre") == f"ir of {HOSTILE}"
    assert "=1+1</script><img" in text_of(browser, "#by-kernel")
    assert "TILE_M=8" in text_of(browser, "#detail-facts")
    assert "J dynamic" in text_of(browser, "#detail-facts")
    assert not browser.execute_script("return window.injected || document.querySelector('main img, main b')")


def test_the_timeline_holds_every_byte_zooms_and_chooses(browser, show) -> None:
    report = report_of(40)
    show(report)
    rates = browser.execute_script("return timeline.data[1].y")
    assert sum(rates) / len(rates) * report.time_ns == pytest.approx(report.total.read_bytes)
    assert max(rates) <= report.target.dram_bytes_per_cycle * report.target.core_freq_mhz / 1000 * 1.0001

    area = browser.find_element(By.CSS_SELECTOR, "#timeline .nsewdrag")
    ActionChains(browser).move_to_element(area).click_and_hold().move_by_offset(100, 0).release().perform()
    until(browser, f"timeline.data[0].x[0] > {report.time_ns / 1000 * 0.45}")
    # A click that follows a drag at once would count as a double one.
    ActionChains(browser).pause(1).move_to_element_with_offset(area, 7, -10).pause(0.5).click().perform()
    chosen = until(browser, "view.chosen")
    assert 0.45 < report.kernels[chosen].timing.end_cycle / report.cycles < 0.65

    ActionChains(browser).move_to_element(area).double_click().perform()
    until(browser, f"timeline.data[0].x[0] < {report.time_ns / 1000 * 0.01}")


def test_the_scratchpad_is_drawn_over_time_and_tensors_say_where_they_lived(browser, show) -> None:
    report = report_of(3, HOSTILE)
    first, *others = report.kernels
    first = evolve(first, tracks=(Track(0, "prefetch", np.array([[0.0, 100, 100, 2048]])),))
    show(evolve(report, kernels=(first, *others)))
    drawn = browser.execute_script("return timeline.data.slice(2).map((trace) => [trace.name, [...new Set(trace.y)]])")
    held = [kernel.scratchpad.intermediate_bytes / 1024 for kernel in report.kernels]
    assert dict(drawn) == {"tiles": [64], "intermediates": held, "prefetched": [2]}
    names, rows = browser.execute_script("return [timeline.data[0].y, timeline.data[0].z]")
    prefetching = rows[names.index("core 0 DMA prefetch")]
    assert prefetching[0] - prefetching[-1] == pytest.approx(1)
    assert text_of(browser, "#detail-tensors tbody tr") == (
        f"{HOSTILE}2,048readDRAM, and prefetched to the scratchpadbefore the run"
    )

    show(evolve(report, kernels=tuple(evolve(kernel, tensors=(), scratchpad=None) for kernel in report.kernels)))
    assert browser.execute_script("return timeline.data.length") == 2


def test_thousands_of_kernels_make_few_elements_and_can_be_searched(browser, show) -> None:
    report = report_of(5000)
    show(report)
    assert browser.execute_script("return document.querySelectorAll('*').length") < 5000
    browser.find_element(By.XPATH, "//table[@id='kernels']//th[text()='Cycles']").click()
    assert f"{max(kernel.timing.cycles for kernel in report.kernels):,}" in text_of(browser, "#kernels tbody tr")
    browser.find_element(By.ID, "next").click()
    assert text_of(browser, "#range") == "26 to 50 of 5,000"
    browser.find_element(By.ID, "filter").send_keys("K4321")
    browser.find_element(By.CSS_SELECTOR, "#kernels tbody tr").click()
    assert (text_of(browser, "#range"), text_of(browser, "#ir pre")) == ("1 to 1 of 1", "ir of k4321")


def test_a_report_without_counts_has_no_energy(browser, show) -> None:
    show(evolve(report_of(3), prices=None))
    assert not browser.find_element(By.ID, "energy").is_displayed()


def test_the_front_of_a_search(browser, tmp_path) -> None:
    figures = {"name": HOSTILE, "energy_j": 1e-3, "power_w": 2.5, "bound": "dram"}
    rows = [
        {"trial": 0, **figures, "time_ns": 1, "area_mm2": 90, "pareto": False, "breaks": ["area_mm2<=50"]},
        {"trial": 1, **figures, "time_ns": 20, "area_mm2": 30, "pareto": True, "file": "front/trial_001.yml"},
        {"trial": 2, **figures, "time_ns": 30, "area_mm2": 40, "pareto": False},
        {"trial": 3, "name": "", "error": HOSTILE, "pareto": False},
    ]
    (tmp_path / "front.html").write_text(front_to_html(HOSTILE, [], ["name"], ["time_ns", "area_mm2"], rows))
    browser.get((tmp_path / "front.html").as_uri())
    until(browser, "document.body.dataset.drawn")
    assert browser.execute_script("return trials.data.map((trace) => trace.y)") == [[90], [40], [30]]
    browser.find_element(By.CSS_SELECTOR, "#up option[value=power_w]").click()
    until(browser, "trials.data[2].y[0] === 2.5")
    assert text_of(browser, "#front tbody").startswith(f"1{HOSTILE}2030") and HOSTILE in text_of(browser, "#failed")
    assert not browser.execute_script("return window.injected || document.querySelector('body img, body b')")
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []


def test_ideal_memory_no_timing_and_no_kernels(browser, show) -> None:
    report = report_of(3)
    show(evolve(report, target=load_target(report.target, {"dram_type": "simple"})))
    assert browser.execute_script("return roofline.data[0].y") == [report.target.peak_macs_per_cycle] * 3
    untimed = tuple(evolve(kernel, timing=None, units=(), tracks=()) for kernel in report.kernels)
    for kernels in (untimed, ()):
        show(evolve(report, mode="compile", cycles=None, kernels=kernels, requests=()))
        assert not browser.find_element(By.ID, "timeline").is_displayed()
        assert len(browser.find_elements(By.CSS_SELECTOR, "#kernels tbody tr")) == len(kernels)
