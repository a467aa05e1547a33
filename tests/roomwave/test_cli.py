import subprocess
import sys
from operator import attrgetter

import pytest
from django.utils.module_loading import import_string

from roomwave.settings.variables import Variables
from tests.support.servers import ROOMWAVE_COMMAND, find_free_port, make_environment

PRODUCTION_VARIABLES = {
    "DATABASE_URL": "postgres://roomwave@127.0.0.1/roomwave",
    "REDIS_URL": "redis://127.0.0.1",
    "ROOMWAVE_URL": "https://roomwave.example.com",
    "ROOMWAVE_SECRET_KEY": "$" + "only for tests, and long enough for Django to be content",
}


@pytest.fixture
def run_roomwave(tmp_path):
    def run(*arguments, program=ROOMWAVE_COMMAND, **variables):
        environment = make_environment(**{"ROOMWAVE_DATA_DIR": tmp_path / "data"} | variables)
        return subprocess.run([*program, *arguments], env=environment, capture_output=True, text=True, timeout=180)

    return run


@pytest.mark.parametrize("command", [[], ["import-site"], ["manage"]])
def test_help_imports_no_heavy_library(run_roomwave, command):
    result = run_roomwave(*command, "--help", program=[sys.executable, "-X", "importtime", "-m", "roomwave"])
    assert result.stdout.startswith("Usage:")
    assert not {line.split()[-1] for line in result.stderr.splitlines()} & {"django", "numpy", "torch", "celery"}


@pytest.mark.slow
def test_output_is_utf_8_regardless_of_code_page(run_roomwave):
    result = run_roomwave("manage", "shell", "-v0", "-c", "print('会议室')", PYTHONIOENCODING="cp1252")
    assert result.stdout == "会议室\n", result.stderr


@pytest.mark.parametrize(("mail", "silenced"), [("smtp://127.0.0.1:25", 0), ("", 1)])
@pytest.mark.slow
def test_deploy_check_passes_with_production_settings(run_roomwave, tmp_path, mail, silenced):
    result = run_roomwave(
        "manage",
        "check",
        "--deploy",
        "--fail-level",
        "WARNING",
        **PRODUCTION_VARIABLES,
        EMAIL_URL=mail,
        ROOMWAVE_THREADS="",
    )
    assert f"no issues ({silenced} silenced)" in result.stdout, result.stderr
    assert not (tmp_path / "data" / "secret-key").exists()


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("smtp+tls://me%40home:p%2F$s@127.0.0.1:587", ("127.0.0.1", 587, "me@home", "p/$s", True, False, 15)),
        ("smtp+ssl://me:1234@127.0.0.1:465", ("127.0.0.1", 465, "me", "1234", False, True, 15)),
        ("smtp://127.0.0.1:25", ("127.0.0.1", 25, None, None, False, False, 15)),
    ],
)
def test_mailer_is_parsed_from_email_url(monkeypatch, url, expected):
    monkeypatch.setenv("EMAIL_URL", url)
    mailer = Variables().get_mailer("EMAIL_URL")
    smtp = import_string(mailer["BACKEND"])(alias="default", **mailer["OPTIONS"])
    assert attrgetter("host", "port", "username", "password", "use_tls", "use_ssl", "timeout")(smtp) == expected


@pytest.mark.parametrize(
    ("arguments", "variables", "expected_error"),
    [
        (["up", "--port", "0"], {"ROOMWAVE_THREADS": "many"}, "ROOMWAVE_THREADS must be a number"),
        (["migrate"], {"ROOMWAVE_URL": "roomwave.example.com"}, "ROOMWAVE_URL must be like"),
        (["migrate"], {"ROOMWAVE_LOG_LEVEL": "loud"}, "ROOMWAVE_LOG_LEVEL must be one of"),
        (["migrate"], {"ROOMWAVE_ALLOWED_PRIVATE_NETWORKS": "home"}, "ROOMWAVE_ALLOWED_PRIVATE_NETWORKS: 'home'"),
        (["migrate"], {"DATABASE_URL": "mysql://127.0.0.1/roomwave"}, "must start with postgres://"),
        (["migrate"], {"ROOMWAVE_DATA_DIR": f"{__file__}/data"}, "The data folder cannot be used"),
        (["migrate"], {"DATABASE_URL": "postgres://roomwave@127.0.0.1:{port}/roomwave"}, "cannot be reached"),
        (["web"], {"REDIS_URL": "redis://127.0.0.1"}, "Set DATABASE_URL, ROOMWAVE_SECRET_KEY, ROOMWAVE_URL"),
        (["worker", "default", "cpu"], {}, "a worker of its own"),
    ],
)
@pytest.mark.slow
def test_invalid_setting_exits_with_specific_error(run_roomwave, arguments, variables, expected_error):
    result = run_roomwave(
        *arguments, **{name: value.format(port=find_free_port()) for name, value in variables.items()}
    )
    assert result.returncode != 0
    assert expected_error in result.stderr
    assert "Traceback" not in result.stderr
