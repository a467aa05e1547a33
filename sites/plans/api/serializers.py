from collections.abc import Callable
from datetime import date, time
from typing import Any

from django.urls import reverse
from rest_framework import serializers

from localization.data.plan import parse_mac_address, parse_time_zone
from sites.core.api.serializers import EXAMPLE_ID, BoundedList, TenantSerializer, request_example
from sites.plans.models import Building, Door, Floor, Floorplan, Radio, Site, Zone
from sites.plans.services.editing import MAX_ELEMENT_COUNT, MAX_LEVEL

MAX_COORDINATE_M = 10_000
MAX_VERTEX_COUNT = 1000
LEVEL_RANGE: dict[str, Any] = {"min_value": -MAX_LEVEL, "max_value": MAX_LEVEL}
EXAMPLE_ZONE = {"name": "Kitchen", "polygon": [[0, 0], [4, 0], [4, 3], [0, 3]]}


class MetresField(serializers.FloatField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{"min_value": -MAX_COORDINATE_M, "max_value": MAX_COORDINATE_M, **kwargs})

    def to_internal_value(self, data: Any) -> float:
        value = super().to_internal_value(data)
        if value != value:  # NaN passes the min_value and max_value checks
            self.fail("invalid")
        return value


class PointField(BoundedList):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{"child": MetresField(), "min_length": 2, "max_length": 2, **kwargs})


def _parse_field(parse: Callable[[str], str], text: str) -> str:
    try:
        return parse(text)
    except ValueError as error:
        message = str(error)
        raise serializers.ValidationError(f"{message[0].upper()}{message[1:]}.") from None


@request_example("With its address", name="Harbour House", address="4 Quay Street")
class BuildingSerializer(TenantSerializer):
    class Meta:
        model = Building
        fields = ["id", "name", "address"]


@request_example("A floor", building=EXAMPLE_ID, name="Floor 1", timezone="Europe/Berlin")
class SiteSerializer(TenantSerializer):
    building_name = serializers.CharField(source="building.name", read_only=True)
    working_days = BoundedList(
        child=serializers.IntegerField(min_value=1, max_value=7), max_length=7, required=False, help_text="Monday is 1."
    )
    holidays = BoundedList(child=serializers.DateField(), max_length=1000, required=False)

    class Meta:
        model = Site
        read_only_fields = ["organisation", "plan_revision", "simulated", "paused", "created_at"]
        fields = [
            *("id", "building", "building_name", "name", "notes", "timezone"),
            *("working_days", "working_start", "working_end", "holidays"),
            *read_only_fields,
        ]
        extra_kwargs = {"timezone": {"help_text": "Such as `Europe/Berlin`."}, "notes": {"max_length": 10_000}}

    def validate_timezone(self, name: str) -> str:
        return _parse_field(parse_time_zone, name)

    def validate_working_days(self, days: list[int]) -> list[int]:
        return sorted(set(days))

    def validate_holidays(self, days: list[date]) -> list[str]:
        return sorted({day.isoformat() for day in days})

    def validate_working_start(self, time_of_day: time) -> time:
        if time_of_day.minute % 15 or time_of_day.second or time_of_day.microsecond:
            raise serializers.ValidationError("Working hours start and end on a quarter hour, such as 08:45.")
        return time_of_day

    validate_working_end = validate_working_start


@request_example("Two metres to the left", origin=[-2, 0])
class FloorplanSerializer(TenantSerializer):
    url = serializers.SerializerMethodField(help_text="The picture. It needs the same credentials as the API.")
    origin = PointField(help_text="Where the picture's bottom left corner lies.")

    class Meta:
        model = Floorplan
        read_only_fields = ["width", "height", "metres_per_pixel", "scale_set"]
        fields = ["url", "origin", *read_only_fields]

    def get_url(self, floorplan: Floorplan) -> str:
        path = reverse("floor-picture", kwargs={"site": floorplan.floor.site_id, "pk": floorplan.floor_id})
        return f"{path}?v={floorplan.file.name.rpartition('-')[2]}"


@request_example("Upstairs", level=1, name="First floor")
class FloorSerializer(TenantSerializer):
    level = serializers.IntegerField(help_text="0 is the ground floor. Fixed once set.", **LEVEL_RANGE)
    elevation = MetresField(allow_null=True, required=False, help_text="Above level 0. Null means 3 m a storey.")
    floorplan = FloorplanSerializer(read_only=True, allow_null=True)

    class Meta:
        model = Floor
        fields = ["id", "level", "name", "elevation", "floorplan"]

    def validate_level(self, level: int) -> int:
        if self.instance and level != self.instance.level:
            raise serializers.ValidationError("A floor keeps its level. Add a new floor instead.")
        return level


class UploadSerializer(serializers.Serializer):
    file = serializers.FileField()


class FloorplanUploadSerializer(UploadSerializer):
    page = serializers.IntegerField(min_value=1, max_value=10_000, default=1, help_text="Of a PDF.")


@request_example("A wall of 30 feet", start=[0, 0], end=[12.5, 0], length=30, unit="ft")
class ScaleSerializer(serializers.Serializer):
    start = PointField(help_text="One end of a known length, in the plan's present coordinates.")
    end = PointField()
    length = MetresField(min_value=0.01)
    unit = serializers.ChoiceField(["m", "ft"], default="m")
    with_rooms = serializers.BooleanField(default=True, help_text="Resize rooms, doors and radios with the picture.")


@request_example("A room", **EXAMPLE_ZONE)
class ZoneSerializer(TenantSerializer):
    floor = serializers.IntegerField(default=0, **LEVEL_RANGE)
    top_floor = serializers.IntegerField(default=None, allow_null=True, help_text="Set for stairs.", **LEVEL_RANGE)
    polygon = BoundedList(child=PointField(), min_length=3, max_length=MAX_VERTEX_COUNT, default=None, allow_null=True)
    private = serializers.BooleanField(default=False, help_text="No position in it is stored or sent.")

    class Meta:
        model = Zone
        fields = ["id", "name", "floor", "top_floor", "polygon", "private"]


@request_example("An entrance", zone=EXAMPLE_ID, position=[2, 0])
class DoorSerializer(TenantSerializer):
    zone = serializers.UUIDField(source="zone_id")
    other_zone = serializers.UUIDField(
        source="other_zone_id", default=None, allow_null=True, help_text="Null for an entrance."
    )
    position = PointField(default=None, allow_null=True)
    floor = serializers.IntegerField(
        required=False, help_text="Tells the two ends of stairs apart. Elsewhere the rooms decide.", **LEVEL_RANGE
    )

    class Meta:
        model = Door
        fields = ["id", "zone", "other_zone", "position", "floor"]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "floor" in attrs:
            attrs["level"] = attrs.pop("floor")
        return attrs


@request_example("A mesh node", name="Node 1", role="transceiver", position=[1, 4], mac="24:0a:c4:12:34:56")
@request_example("A receiver", name="Shelf", role="receiver", position=[3.5, 0.5], height=1.2)
class RadioSerializer(TenantSerializer):
    floor = serializers.IntegerField(default=0, **LEVEL_RANGE)
    position = PointField(default=None, allow_null=True, help_text="Null until it is placed.")
    height = MetresField(default=None, allow_null=True, help_text="Above its own floor.")
    mac = serializers.CharField(
        default="", allow_blank=True, max_length=30, help_text="Names it as a transmitter in other radios' captures."
    )
    transmitter = serializers.UUIDField(
        source="transmitter_id",
        default=None,
        allow_null=True,
        help_text="The only radio that it listens to. Null means every one that it hears.",
    )

    class Meta:
        model = Radio
        fields = ["id", "name", "role", "floor", "position", "height", "mac", "transmitter"]

    def validate_mac(self, mac: str) -> str:
        return _parse_field(parse_mac_address, mac)


class PlanSerializer(serializers.Serializer):
    revision = serializers.CharField(help_text="Changes when a wall, door or radio moves, and not with a name.")
    floors = FloorSerializer(many=True)
    zones = ZoneSerializer(many=True)
    doors = DoorSerializer(many=True)
    radios = RadioSerializer(many=True)


class ZoneChangeSerializer(ZoneSerializer):
    id = serializers.UUIDField()


class DoorChangeSerializer(DoorSerializer):
    id = serializers.UUIDField()


class RadioChangeSerializer(RadioSerializer):
    id = serializers.UUIDField()


@request_example("A new room", zones=[{"id": EXAMPLE_ID, **EXAMPLE_ZONE}])
class PlanChangeSerializer(serializers.Serializer):
    zones = BoundedList(child=ZoneChangeSerializer(), max_length=MAX_ELEMENT_COUNT, required=False)
    doors = BoundedList(child=DoorChangeSerializer(), max_length=MAX_ELEMENT_COUNT, required=False)
    radios = BoundedList(child=RadioChangeSerializer(), max_length=MAX_ELEMENT_COUNT, required=False)
    removed = BoundedList(child=serializers.UUIDField(), max_length=3 * MAX_ELEMENT_COUNT, required=False)


@request_example("One room", zones=[{"id": EXAMPLE_ID, **EXAMPLE_ZONE}])
class PlanDraftSerializer(serializers.Serializer):
    zones = BoundedList(child=ZoneChangeSerializer(), max_length=MAX_ELEMENT_COUNT)


class PlanProblemSerializer(serializers.Serializer):
    message = serializers.CharField()
    zones = serializers.ListField(child=serializers.UUIDField())
    position = PointField(allow_null=True)


class GeoJsonImportSerializer(serializers.Serializer):
    zones = serializers.IntegerField()
    doors = serializers.IntegerField()
    radios = serializers.IntegerField()
    skipped = serializers.IntegerField(help_text="Features that are none of these, such as lines.")
