import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from sites.plans.models import Building, Site

CLEAN_CSV = (
    "building,site,timezone,address\nQuay House,Floor 1,Europe/London,4 Quay St\nQuay House,Büro,,\nMill,1.5,UTC,\n"
)
EXPECTED_SITES = {
    ("Quay House", "4 Quay St", "Floor 1", "Europe/London", 0),
    ("Quay House", "4 Quay St", "Büro", "America/New_York", 0),
    ("Mill", "", "1.5", "UTC", 0),
}


@pytest.fixture
def upload_csv(api, in_organisation):
    def post_csv(text, encoding="utf-8", timezone="America/New_York"):
        body = {"file": SimpleUploadedFile("sites.csv", text.encode(encoding)), "timezone": timezone}
        return api.post(f"/api/v1/organisations/{in_organisation.id}/portfolio/sites/", body, format="multipart")

    return post_csv


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN_CSV, "utf-8"),
        (CLEAN_CSV.replace(",", ";").replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN_CSV.replace("building,site,timezone", "Building name,Site name,TZ"), "utf-8"),
        (CLEAN_CSV.replace(",", "\t"), "utf-16"),
        (CLEAN_CSV.replace(",", ";"), "cp1252"),
        ("Our sites\n\n" + CLEAN_CSV.replace("building,site,timezone", "Building, Site, Time Zone") + ",,,\n", "utf-8"),
        (CLEAN_CSV.replace("Europe/London", "europe/london").replace("Quay House,Büro", "quay house ,Büro"), "utf-8"),
    ],
)
def test_csv_variants_create_same_sites_idempotently(upload_csv, text, encoding):
    assert upload_csv(text, encoding).json() == {"sites": 3, "buildings": 2, "skipped": 0}
    assert (
        set(Site.objects.values_list("building__name", "building__address", "name", "timezone", "floors__level"))
        == EXPECTED_SITES
    )
    assert upload_csv(CLEAN_CSV).json() == {"sites": 0, "buildings": 0, "skipped": 3}


@pytest.mark.parametrize(
    ("row", "expected_message"),
    [
        ("Mill,,UTC,", "line 5: the site has no name"),
        ("Mill,Loft,Europe/Londn,", "Europe/London"),
        ("Quay House,Loft,UTC,9 Other Rd", 'line 5: "Quay House" is at "4 Quay St"'),
        (f"Mill,{'x' * 201},UTC,", "longer than 200"),
        ("Mill,Loft,UTC,\n" * 5000, "more than 5,000 rows"),
    ],
    ids=lambda text: text[:20],
)
def test_invalid_row_returns_400_and_creates_nothing(upload_csv, row, expected_message):
    response = upload_csv(CLEAN_CSV + row)
    assert (response.status_code, Building.objects.count()) == (400, 0)
    assert expected_message in response.json()["errors"][0]["detail"]


def test_missing_time_zone_is_rejected(upload_csv):
    assert "line 3: the site has no time zone" in upload_csv(CLEAN_CSV, timezone="").json()["errors"][0]["detail"]
