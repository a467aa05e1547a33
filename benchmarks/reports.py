"""Times lists and reports for 1,000 sites, one of which has 50 rooms and a year of simulated history.

Run from the checkout: .venv/bin/python -m benchmarks.reports [--sites N] [--rooms N]

It uses a temporary SQLite file, or the empty database that BENCHMARK_DATABASE_URL names.
"""

# ruff: noqa: E402

import argparse
import os
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from operator import itemgetter

import django

data_directory = tempfile.TemporaryDirectory()
os.environ.update(
    DJANGO_SETTINGS_MODULE="roomwave.settings",
    ROOMWAVE_DATA_DIR=data_directory.name,
    DATABASE_URL=os.environ.get("BENCHMARK_DATABASE_URL", ""),
    REDIS_URL="",
)
django.setup()

from django.core.management import call_command
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from drf_spectacular.generators import EndpointEnumerator

from benchmarks.large_organisation import create_large_organisation
from sites.plans.models import Site
from sites.tenants.access import Permission
from sites.tenants.models import Organisation, tenant_scope
from sites.tenants.services.tokens import issue_token

ORGANISATION_PREFIX = "/api/v1/organisations/{organisation}/"
SITE_PREFIX = "/api/v1/sites/{site}/"


def list_urls(sites: list[Site]) -> dict[str, str]:
    """Return the URL of every organisation or site GET route by a short name, except detail and export routes."""
    site, today, now = sites[0], timezone.now().date(), int(time.time())
    year = f"start={today - timedelta(days=364)}&end={today}"
    site_filter = "&".join(f"site={site.id}" for site in sites[:20])
    years = {"a year": year, "a year, all hours": f"{year}&hours=all"}
    queries_by_route = {
        "portfolio/": {"": "", "searched": "search=floor+3&state=live"},
        "sites/": {"": "", "1,000 at once": "limit=1000"},
        "comparison/": {f"20 sites, {name}": f"{query}&{site_filter}" for name, query in years.items()},
        "buildings/{building}/report/": years,
        "buildings/{building}/report/csv/": years,
        "report/": years | {"one room": f"{year}&room={site.zones.earliest('name').id}"},
        "report/csv/": years,
        "report/heat/": years,
        "positions/": {"ten minutes": f"start={now - 3600}&end={now}"},
    }
    session = site.label_sessions.earliest("created_at")
    ids = {"organisation": site.organisation_id, "site": site.id, "building": site.building_id, "session": session.id}
    urls = {}
    for path, _, method, _ in sorted(EndpointEnumerator().get_api_endpoints(), key=itemgetter(0)):
        route = path.removeprefix(ORGANISATION_PREFIX).removeprefix(SITE_PREFIX)
        if method == "GET" and route not in (path, "", "export/") and set(re.findall("{(.*?)}", path)) <= ids.keys():
            for name, query in queries_by_route.get(route, {"": ""}).items():
                urls[f"`{route}` {name}".strip()] = f"{path.format(**ids)}?{query}"
    return urls


def measure_request(send_request: Callable[[], object], run_count: int = 5) -> tuple[float, float, int]:
    """Return the median wall and CPU milliseconds, and the query count."""
    send_request()  # a token's first use costs an extra UPDATE
    with CaptureQueriesContext(connection) as captured:
        send_request()
    query_count, times = len(captured), []
    for _ in range(run_count):
        wall, cpu = time.perf_counter(), time.process_time()
        send_request()
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    wall, cpu = (1000 * statistics.median(column) for column in zip(*times, strict=True))
    return wall, cpu, query_count


def measure_all(sites: list[Site]) -> None:
    client = Client(
        headers={"Host": "localhost", "Authorization": f"Bearer {issue_token('Benchmark', list(Permission))[1]}"}
    )

    def get(url: str) -> None:
        response = client.get(url)
        assert response.status_code == 200, response.content

    results = [(*measure_request(partial(get, url)), name) for name, url in list_urls(sites).items()]
    print("| Request | Median ms | CPU ms | Queries |\n|---|--:|--:|--:|")
    for wall, cpu, query_count, name in sorted(results, reverse=True):
        print(f"| {name} | {wall:.0f} | {cpu:.0f} | {query_count} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=1000)
    parser.add_argument("--rooms", type=int, default=50)
    options = parser.parse_args()
    call_command("migrate", verbosity=0)
    organisation = Organisation.objects.create(name="Benchmark")
    with data_directory, tenant_scope(organisation):
        with transaction.atomic():
            sites = create_large_organisation(options.sites, options.rooms)
        if connection.vendor == "postgresql":
            connection.cursor().execute("VACUUM ANALYZE")  # as autovacuum would have
        measure_all(sites)


if __name__ == "__main__":
    main()
