import csv
import io

from sites.tenants.models import AuditEntry
from tests.sites.history import HOSTILE_NAMES, HOUR_S, add_rooms, record_timeline


def download_csv(api, site, **query):
    query = {"start": "2025-03-03", "end": "2025-03-04", **query}
    response = api.get(f"/api/v1/sites/{site.id}/report/csv/", query, HTTP_ACCEPT="text/csv")
    assert response["Content-Disposition"].startswith("attachment")
    return list(csv.reader(io.StringIO(response.content.decode("utf-8-sig"), newline="")))[1:]


def test_unobserved_values_are_blank(api, site, rooms):
    record_timeline(site, "2025-03-03 08:00", (HOUR_S // 2, rooms[0]), (3 * HOUR_S // 2,), sensed=rooms[:1])
    assert download_csv(api, site) == [
        ["First floor", "Kitchen", "25.0", "0.5", "1", "30.0", "2.0", "10.0", "", "Observed too little"],
        ["First floor", "Office", "", "", "", "", "0.0", "0.0", "", "Observed too little"],
    ]
    assert download_csv(api, site, by="day") == [
        ["2025-03-03", "25.0", "0.5", "2.0", ""],
        ["2025-03-04", "", "", "0.0", ""],
    ]
    assert AuditEntry.objects.filter(action="report.export").count() == 2


def test_formula_names_are_escaped(api, make_site, in_organisation):
    site = make_site(name="@SUM(A1)", simulated=True)
    add_rooms(site, *HOSTILE_NAMES, "+1", "-1")
    rows = download_csv(api, site)
    assert {row[1] for row in rows} == {f"'{HOSTILE_NAMES[0]}", *HOSTILE_NAMES[1:], "'+1", "'-1"}
    assert {(row[0], row[-1]) for row in rows} == {("'@SUM(A1)", "Observed too little. Simulated")}
