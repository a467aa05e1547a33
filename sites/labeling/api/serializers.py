import math
import time
from typing import Any, get_args

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from sites.capture.models import Recording
from sites.core.api.serializers import BoundedList, TenantRelatedField, request_example
from sites.labeling.models import Label, LabelKind, LabelSession, SessionKind, SessionStatus
from sites.labeling.services import coverage, labels, survey
from sites.labeling.services.layout import EXCLUSION_CODES
from sites.plans.api.serializers import LEVEL_RANGE, MetresField

MAX_BATCH_SIZE = 1000
RESULT_STATUSES = get_args(labels.LabelStatus)


class TimeField(MetresField):
    def __init__(self, **kwargs: Any) -> None:
        messages = {"max_value": "Give Unix seconds, not milliseconds."}
        super().__init__(**{"min_value": 0, "max_value": 1e10, "error_messages": messages, **kwargs})


class ClockCorrectedSerializer(serializers.Serializer):
    sent_at = TimeField(
        required=False, help_text="Now, in Unix seconds on the sender's clock. Times are corrected by its error."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        offset = time.time() - attrs.pop("sent_at") if "sent_at" in attrs else 0
        corrected = {key: attrs[key] + offset for key in ("start", "end") if key in attrs}
        return attrs | corrected | ({"offset": offset} if "labels" in attrs else {})


@request_example("A walk", kind="walk")
class SessionStartSerializer(ClockCorrectedSerializer):
    kind = serializers.ChoiceField(SessionKind.choices, default=SessionKind.WALK)
    start = TimeField(required=False, help_text="Now by default. Only an empty recording can start in the future.")
    duration = MetresField(
        required=False, min_value=10, max_value=3600, help_text="Of an empty recording, in seconds: 300 by default."
    )
    recording = TenantRelatedField(queryset=Recording.objects, required=False, help_text="An uploaded one to label.")

    def validate_recording(self, recording: Recording) -> Recording:
        if not recording.imported:
            raise serializers.ValidationError("Only a recording made from uploaded files can be labelled afterwards.")
        return recording


@request_example("Ten seconds ago", sent_at=1800000100, end=1800000090)
class SessionFinishSerializer(ClockCorrectedSerializer):
    end = TimeField(required=False, help_text="Now by default.")


class ExclusionReasonSerializer(serializers.Serializer):
    code = serializers.ChoiceField(EXCLUSION_CODES)
    detail = serializers.CharField()


class MultiPersonIntervalSerializer(serializers.Serializer):
    start = serializers.FloatField()
    end = serializers.FloatField()


class LabelSessionSerializer(serializers.Serializer):
    id = serializers.UUIDField()
    name = serializers.CharField(source="recording.name")
    kind = serializers.ChoiceField(SessionKind.choices)
    status = serializers.ChoiceField(SessionStatus.choices)
    start = serializers.FloatField(help_text="Unix seconds, as are all times.")
    end = serializers.FloatField(allow_null=True)
    recording = serializers.UUIDField(source="recording_id")
    rejection = serializers.CharField(help_text="Why an empty recording was rejected.")
    crowded = serializers.SerializerMethodField(help_text="Where the last training found a second mover.")

    @extend_schema_field(MultiPersonIntervalSerializer(many=True))
    def get_crowded(self, session: LabelSession) -> list[dict[str, float]]:
        intervals = session.multi_person_intervals
        return [{"start": session.start + start, "end": session.start + end} for start, end in intervals]


class LabelSessionReviewSerializer(LabelSessionSerializer):
    labels = serializers.IntegerField(source="label_count")
    set_aside = ExclusionReasonSerializer(
        source="exclusion_reason", allow_null=True, help_text="Why training leaves this ended session out."
    )


class LabelSerializer(serializers.Serializer):
    client_id = serializers.CharField()
    kind = serializers.ChoiceField(LabelKind.choices)
    zone = serializers.UUIDField(source="zone_id", allow_null=True)
    x = serializers.FloatField(allow_null=True)
    y = serializers.FloatField(allow_null=True)
    start = serializers.SerializerMethodField()
    end = serializers.SerializerMethodField(help_text="Null until it is ended. It is not trained on till then.")
    rejection = serializers.CharField(help_text="Why an `empty` label is not trained on: something moved.")

    def get_start(self, label: Label) -> float:
        return round(label.session.start + label.start, 6)

    def get_end(self, label: Label) -> float | None:
        if label.end is None:
            return None
        return label.session.end if math.isinf(label.end) else round(label.session.start + label.end, 6)


@request_example("An earlier end", end=1800000035)
class LabelTrimSerializer(ClockCorrectedSerializer):
    start = TimeField(required=False)
    end = TimeField(required=False)


class NewLabelSerializer(serializers.Serializer):
    client_id = serializers.RegexField(
        r"^[A-Za-z0-9_-]+$",
        max_length=64,
        help_text="Of the sender's choosing, once in a session.",
        error_messages={"invalid": "Use only letters, digits, - and _."},
    )
    kind = serializers.ChoiceField(LabelKind.choices, default=LabelKind.ROOM)
    zone = serializers.CharField(required=False, allow_null=True, max_length=200, help_text="A room's id or name.")
    x = MetresField(required=False, allow_null=True)
    y = MetresField(required=False, allow_null=True)
    floor = serializers.IntegerField(required=False, allow_null=True, help_text="Of a point.", **LEVEL_RANGE)
    start = TimeField(required=False, allow_null=True, help_text="Now by default.")
    end = TimeField(required=False, allow_null=True, help_text="Can follow later. A room tap lasts one second.")
    undone = serializers.BooleanField(default=False, help_text="Takes back the label with this client id.")

    def run_validation(self, data: Any = None) -> labels.LabelInput:
        """Return field errors in `LabelInput.error`, so that one invalid label does not fail its batch."""
        if not isinstance(data, dict):
            self.fail("invalid", datatype=type(data).__name__)
        try:
            return labels.LabelInput(**super().run_validation(data))
        except serializers.ValidationError as error:
            errors = serializers.as_serializer_error(error)
            client_id = "" if "client_id" in errors else str(data["client_id"])
            return labels.LabelInput(
                client_id, error=" ".join(f"{field}: {messages[0]}" for field, messages in errors.items())
            )


@request_example(
    "A late batch",
    sent_at=1800000100,
    labels=[
        {"client_id": "1", "kind": "room", "zone": "Kitchen", "start": 1800000010},
        {"client_id": "2", "kind": "point", "x": 2.5, "y": 1, "start": 1800000020, "end": 1800000040},
        {"client_id": "3", "kind": "empty", "start": 1800000060, "end": 1800000090},
    ],
)
class LabelBatchSerializer(ClockCorrectedSerializer):
    labels = BoundedList(child=NewLabelSerializer(), max_length=MAX_BATCH_SIZE)


class LabelResultSerializer(serializers.Serializer):
    client_id = serializers.CharField()
    status = serializers.ChoiceField(RESULT_STATUSES)
    detail = serializers.CharField(help_text="Why it was rejected.")
    label = LabelSerializer(allow_null=True, help_text="As it is stored.")  # type: ignore[assignment]


class LabelResultsSerializer(serializers.Serializer):
    results = LabelResultSerializer(many=True)


class ConstantField(serializers.IntegerField):
    def __init__(self, value: int) -> None:
        super().__init__(read_only=True)
        self.value = value

    def get_attribute(self, instance: Any) -> int:
        return self.value


class RoomCoverageSerializer(serializers.Serializer):
    zone = serializers.UUIDField(source="zone.pk")
    name = serializers.CharField(source="zone.name")
    floor = serializers.IntegerField(source="zone.floor")
    floor_name = serializers.CharField(help_text="Blank for a floor without a name.")
    seconds = serializers.FloatField(
        source="duration_s", help_text="Labelled. A tap is one second; overlaps count once."
    )
    enough = serializers.BooleanField(source="meets_target")


class SignalSerializer(serializers.Serializer):
    arriving = serializers.BooleanField(source="is_arriving", help_text="Whether CSI has come in the last few seconds.")
    receivers = serializers.IntegerField(
        source="receiver_count", help_text="With only one, do a survey instead of a walk."
    )
    warnings = serializers.ListField(child=serializers.CharField())


class CoverageSerializer(serializers.Serializer):
    server_time = serializers.FloatField()
    signal = SignalSerializer()
    current = LabelSessionSerializer(source="open_session", allow_null=True, help_text="The session that is open.")
    empty_rejection = serializers.CharField(help_text="Why the open session's latest `empty` label was rejected.")
    sessions = serializers.IntegerField(
        source="session_count", help_text="Ended walks and surveys that training can use."
    )
    needs_new_walk = ExclusionReasonSerializer(source="outdated_reason", allow_null=True)
    has_check_walk = serializers.BooleanField()
    walk_seconds = serializers.FloatField()
    walk_target = ConstantField(coverage.WALK_TARGET_S)
    survey_seconds = serializers.FloatField()
    stand_target = ConstantField(survey.POINT_TARGET_S)
    empty_seconds = serializers.FloatField()
    empty_target = ConstantField(coverage.EMPTY_TARGET_S)
    rooms = RoomCoverageSerializer(many=True)
    room_target = ConstantField(coverage.ROOM_TARGET_S)


class SurveyPointSerializer(serializers.Serializer):
    zone = serializers.UUIDField(source="zone.pk")
    floor = serializers.IntegerField(source="zone.floor")
    x = serializers.FloatField()
    y = serializers.FloatField()
    seconds = serializers.FloatField(source="duration_s", help_text="Labelled at this point so far.")
    done = serializers.BooleanField(source="is_complete")


class UnlabelledRecordingSerializer(serializers.Serializer):
    id = serializers.UUIDField()
    name = serializers.CharField()


class PhoneLinkSerializer(serializers.Serializer):
    url = serializers.CharField(help_text="The phone page, with the token after the #. Show it as a QR code.")
    token = serializers.CharField(help_text="Good for labelling this site, and nothing else.")
    expires_at = serializers.DateTimeField()
    warning = serializers.CharField(help_text="Why a phone cannot open the link, if so.")
