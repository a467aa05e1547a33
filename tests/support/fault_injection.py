"""Injects faults into a deployment under upload, label and training load, then counts lost and duplicated data."""

import threading
import time
from collections import Counter
from contextlib import suppress
from itertools import count

import httpx

from tests.support.fleet import Fleet, split_into_steps
from tests.support.servers import TIMEOUT_S, wait_until
from tests.support.sites import add_live_sites, get_tiny_model_bytes, get_tiny_simulator, import_site

SITE_COUNT = 2
MAPS_PER_SITE = 2
POLL_INTERVAL_S = 0.25


class FaultInjector:
    def __init__(self, server, directory, dataset):
        """Set up the sites. Training jobs on `dataset` are submitted back to back."""
        self._trained_site = import_site(server, dataset, directory / "site")
        self._sites = sites = add_live_sites(server, get_tiny_model_bytes(), SITE_COUNT)
        self.fleet = Fleet(server, split_into_steps(get_tiny_simulator().walk(60)), directory, MAPS_PER_SITE)
        # Use a separate client, because a restart replaces `server.api`.
        self._api = httpx.Client(
            base_url=f"{server.url}/api/v1/sites/", headers=server.api.headers, timeout=30, trust_env=False
        )
        session = self._request_with_retry("POST", f"{sites[0].id}/label-sessions/", json={"kind": "walk"})
        self._labels_path = f"{sites[0].id}/label-sessions/{session['id']}/labels/"
        self._acknowledged_ids = []
        self._finished_jobs = {}  # by id: each job when first observed as finished
        self._stop_event = threading.Event()
        self._threads = [
            threading.Thread(target=target, daemon=True) for target in (self._post_labels, self._submit_jobs)
        ]

    def __enter__(self):
        self.fleet.add_sites(self._sites)
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *error):
        self._stop_event.set()
        self.fleet.__exit__()

    def inject_fault(self, fault, duration_s):
        """Apply `fault` for `duration_s` while a job runs. Return the seconds until all maps are live again."""
        self.fleet.wait_until_live(time.time())
        self.wait_for_training()
        with fault():
            time.sleep(duration_s)
        return self.fleet.wait_until_live(time.time())

    def wait_for_training(self):
        """Wait until a job's progress changes. The status stays `running` after its worker has died."""

        def get_running_job_states():
            return {
                (job["id"], job["stage"], job["progress"]) for job in self.list_jobs() if job["status"] == "running"
            }

        initial_states = get_running_job_states()
        wait_until(lambda: get_running_job_states() - initial_states)

    def list_jobs(self):
        return self._list_all_pages(f"{self._trained_site}/training-jobs/")

    def stop_and_audit(self):
        self._stop_event.set()
        for thread in self._threads:
            thread.join(2 * TIMEOUT_S)
        self.fleet.drain_spools()
        sent_ids = Counter(self._acknowledged_ids)
        stored_ids = Counter(label["client_id"] for label in self._list_all_pages(self._labels_path))
        labels = {
            "created": sent_ids.total(),
            "lost": (sent_ids - stored_ids).total(),
            "duplicated": (stored_ids - sent_ids).total(),
        }
        return {"chunks": self.fleet.audit_chunks(), "labels": labels, "jobs": self._audit_jobs()}

    def _audit_jobs(self):
        """Count jobs. One that finished twice has either changed since it first finished, or left an orphan model."""
        jobs, models = self.list_jobs(), self._list_all_pages(f"{self._trained_site}/models/")
        orphan_models = {model["id"] for model in models} - {job["model"] for job in jobs}
        return {
            "created": len(jobs),
            "lost": sum(job["status"] != "succeeded" for job in jobs),
            "duplicated": len(orphan_models) + sum(self._finished_jobs.get(job["id"], job) != job for job in jobs),
        }

    def _post_labels(self):
        for index in count():
            if self._stop_event.wait(POLL_INTERVAL_S):
                return
            label = {"client_id": str(index), "zone": ("Hall", "Study")[index % 2], "start": time.time()}
            [result] = self._request_with_retry("POST", self._labels_path, json={"labels": [label]})["results"]
            if result["status"] != "rejected":
                self._acknowledged_ids.append(label["client_id"])

    def _submit_jobs(self):
        while True:
            jobs = self.list_jobs()
            self._finished_jobs = {job["id"]: job for job in jobs if job["finished_at"]} | self._finished_jobs
            if all(job["finished_at"] for job in jobs):
                if self._stop_event.is_set():
                    return
                with suppress(httpx.TransportError):
                    self._api.post(f"{self._trained_site}/training-jobs/")
            time.sleep(POLL_INTERVAL_S)

    def _list_all_pages(self, path):
        rows, page = [], {"next": path}
        while page["next"]:
            page = self._request_with_retry("GET", page["next"])
            rows += page["results"]
        return rows

    def _request_with_retry(self, method, path, **options):
        def try_request():
            with suppress(httpx.TransportError):
                response = self._api.request(method, path, **options)
                return response.status_code != 503 and response.raise_for_status()

        return wait_until(try_request).json()
