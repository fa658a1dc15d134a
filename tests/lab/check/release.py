"""Takes one release through the scenarios, in a lab of its own."""

import shutil
import tempfile
import threading
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from tests.lab.check.fleetview import Fleetview
from tests.lab.check.pane import Pane
from tests.lab.check.results import Result
from tests.lab.check.scenarios import SERIES, Scenario
from tests.lab.check.trial import Trial, wait_for_start
from tests.lab.lab import Lab
from tests.lab.releases import Release


class ReleaseCheck:
    """Plays several series of scenarios at once, and gives each result to `announce` as it comes."""

    def __init__(self, release: Release, evidence_folder: Path, announce: Callable[[Result], None]) -> None:
        self._release = release
        self._evidence_folder = evidence_folder / str(release)
        self._announce = announce
        # A CLI needs the most CPU while it starts.
        self._starting = threading.Semaphore(2)

    def run(self, names: Collection[str], panes: int) -> list[Result]:
        wanted = set(names) - set(self._release.cli.lacks)
        all_series = [[scenario for scenario in series if scenario.name in wanted] for series in SERIES]
        with tempfile.TemporaryDirectory(prefix="lab-") as folder:
            lab = Lab(Path(folder))
            lab.up()
            pool = ThreadPoolExecutor(panes)
            try:
                fleetview = Fleetview(lab)
                with fleetview.watching():
                    jobs = [pool.submit(self._play_series, lab, fleetview, series) for series in all_series]
                    return [result for job in jobs for result in job.result()]
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                lab.down()

    def _play_series(self, lab: Lab, fleetview: Fleetview, series: list[Scenario]) -> list[Result]:
        results = []
        pane = None
        for scenario in series:
            pane = pane or self._start_pane(lab, fleetview, scenario)
            result = Trial(scenario, self._release, pane, fleetview).run()
            evidence = self._evidence_folder / scenario.name
            shutil.rmtree(evidence, ignore_errors=True)
            if result.misses or result.not_played:
                pane.save_evidence(fleetview, evidence)
                result = replace(result, evidence=evidence)
            # The next scenario must not suffer for this one. An interrupt may put its prompt back in the input box.
            is_spoiled = result.evidence or scenario.action or "open" in result.expected.outcomes
            if is_spoiled or scenario is series[-1]:
                pane.close()
                pane = None
            self._announce(result)
            results.append(result)
        return results

    def _start_pane(self, lab: Lab, fleetview: Fleetview, first: Scenario) -> Pane:
        with self._starting:
            pane = Pane(lab, self._release, first)
            if not first.is_headless:
                wait_for_start(pane, fleetview)
        return pane
