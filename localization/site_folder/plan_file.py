"""Reads `site.json`."""

from typing import Any

from pydantic import ValidationError

from localization.data.names import normalise_name
from localization.data.plan import Plan, check_area, check_span
from localization.io.json_files import JsonFile, describe_first_error


def read_plan(data: bytes) -> Plan:
    file = JsonFile(data, "site.json", object_pairs_hook=_reject_duplicate_keys)
    try:
        plan = Plan.model_validate(file.content)
        check_span([corner for zone in plan.zones for corner in zone.polygon or ()])
        check_area(zone.polygon for zone in plan.zones if zone.polygon)
    except ValidationError as error:
        raise file.make_error(*describe_first_error(error)) from None
    except ValueError as error:
        raise file.make_error(str(error), ["zones"]) from None
    return plan


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    seen_keys = set()
    for key, _ in pairs:
        if normalise_name(key) in seen_keys:
            raise ValueError(f'the key "{key}" appears twice in one object')
        seen_keys.add(normalise_name(key))
    return dict(pairs)
