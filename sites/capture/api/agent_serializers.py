"""Request and response bodies of the agent API. Reports mirror the dataclasses of `capture_agent.health`."""

from rest_framework import serializers

from capture_agent.chunks import MAX_ID_LENGTH, MAX_TIME_US
from capture_agent.health import MAX_PROBLEMS, MAX_RECEIVERS, MAX_STREAMS, MAX_TEXT_LENGTH
from sites.core.api.serializers import BoundedList, request_example

_CENTURY_S = 100 * 365 * 86400


def _create_count_field() -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, max_value=2**53)


@request_example("A code", code="7KQ2-M9XD-4HTB-WC3N")
class PairingCodeSerializer(serializers.Serializer):
    code = serializers.CharField(max_length=64)


class PairedSerializer(serializers.Serializer):
    agent = serializers.UUIDField()
    site = serializers.UUIDField()
    site_name = serializers.CharField()
    token = serializers.CharField()


class ServerTimeSerializer(serializers.Serializer):
    server_time_us = serializers.IntegerField(help_text="Unix microseconds.")


class StreamReportSerializer(serializers.Serializer):
    transmitter = serializers.CharField(max_length=17, allow_blank=True, help_text="Blank if the format has none.")
    shape = BoundedList(
        child=_create_count_field(), min_length=3, max_length=3, help_text="Spatial streams, antennas, subcarriers."
    )
    channel = serializers.IntegerField(allow_null=True, min_value=-1000, max_value=10**6)
    packet_rate = serializers.FloatField(min_value=0, max_value=1e15, help_text="Packets a second.")
    longest_gap_s = serializers.FloatField(min_value=0, max_value=_CENTURY_S)
    rssi = serializers.FloatField(allow_null=True, help_text="Mean, in dBm.")
    silent_s = serializers.FloatField(
        required=False, min_value=0, max_value=_CENTURY_S, help_text="Seconds since its last packet."
    )
    expected_rate = serializers.FloatField(
        required=False, allow_null=True, min_value=0, max_value=1e15, help_text="The planned rate of a mesh link."
    )
    foreign_share = serializers.FloatField(
        required=False, min_value=0, max_value=1, help_text="The share of packets from other, unnamed senders."
    )


class LinkReportSerializer(serializers.Serializer):
    hardware_id = serializers.CharField(max_length=MAX_ID_LENGTH, trim_whitespace=False)
    source = serializers.CharField(max_length=MAX_TEXT_LENGTH, allow_blank=True)  # type: ignore[assignment]
    problem = serializers.CharField(max_length=MAX_TEXT_LENGTH, allow_blank=True)
    silent_s = serializers.FloatField(allow_null=True, min_value=0, max_value=_CENTURY_S)
    skipped = _create_count_field()
    skipped_share = serializers.FloatField(min_value=0, max_value=1)
    streams = BoundedList(child=StreamReportSerializer(), max_length=MAX_STREAMS)
    mac = serializers.CharField(
        required=False, max_length=17, allow_blank=True, help_text="Its own address, if it also transmits."
    )


@request_example("No receivers yet", links=[], problems=[], clock_error_s=0.2, spooled_packets=0, dropped_packets=0)
class AgentStatusSerializer(serializers.Serializer):
    links = BoundedList(child=LinkReportSerializer(), max_length=MAX_RECEIVERS)
    problems = BoundedList(child=serializers.CharField(max_length=MAX_TEXT_LENGTH), max_length=MAX_PROBLEMS)
    clock_error_s = serializers.FloatField(allow_null=True, min_value=-10 * _CENTURY_S, max_value=10 * _CENTURY_S)
    spooled_packets = _create_count_field()
    dropped_packets = _create_count_field()


class ChunkTimingSerializer(serializers.Serializer):
    offset_us = serializers.IntegerField(
        min_value=-MAX_TIME_US, max_value=MAX_TIME_US, help_text="Added to the chunk's times, gives Unix microseconds."
    )
    estimated = serializers.BooleanField(default=False, help_text="The offset could not be measured.")
    backlog = serializers.BooleanField(default=False, help_text="The chunk can wait while the server is busy.")


class ChunkReceiptSerializer(serializers.Serializer):
    result = serializers.CharField(help_text="`stored`, `repeat`, or `discarded` while the site is paused.")
