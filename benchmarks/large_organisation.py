"""Simulated rows for a large organisation. Django must be set up, and the organisation's scope entered."""

from datetime import date, timedelta
from itertools import pairwise
from uuid import uuid4

import numpy as np
from django.utils import timezone

from capture_agent.packets import MICROSECONDS_PER_SECOND
from localization.features.timing import FRAME_US
from sites.alerts.models import Alert, Broker, Delivery, Rule, Webhook
from sites.capture.models import Chunk, Receiver, Recording
from sites.capture.services import create_agent, issue_token
from sites.labeling.models import Label, LabelSession
from sites.live.estimates import FrameEstimate, PersonEstimate, RoomStatus, get_current_time_us
from sites.live.models import PositionBlock
from sites.live.services import positions
from sites.occupancy.daily_arrays import DailyOccupancyArrays
from sites.occupancy.models import Day
from sites.occupancy.schedule import DAY_S, HOUR_S, QUARTER_HOUR_S
from sites.plans.models import Building, Door, Radio, Site, Zone
from sites.plans.services import create_site
from sites.tenants.models import AuditEntry, Invitation, Membership, User
from sites.training.models import TrainedModel, TrainingJob

SITES_PER_BUILDING = 10
TYPICAL_ROOM_COUNT = 10
PAGE_SIZE = 100


def make_room_polygon(index: int) -> list[list[int]]:
    left, bottom = 4 * (index // 10), 4 * (index % 10)
    return [[left, bottom], [left + 4, bottom], [left + 4, bottom + 4], [left, bottom + 4]]


def create_simulated_day(site: Site, zones: list[Zone], day: date, with_heatmap: bool) -> Day:
    """Store one day with about 20 daytime visits per room, and 24 signal gaps of 5 s."""
    rng, arrays = np.random.default_rng(day.toordinal()), DailyOccupancyArrays(Day(site=site, date=day))
    arrays.add_rooms(zone.id.hex for zone in zones)
    arrays.observed[:] = True
    for start in rng.integers(DAY_S, size=24):
        arrays.observed[:, start : start + 5] = False
    for used in arrays.used[1:]:
        for start in rng.integers(6 * HOUR_S, 18 * HOUR_S, 20):
            used[start : start + int(rng.exponential(600))] = True
    arrays.used &= arrays.observed
    if with_heatmap:
        occupied_cells = np.argwhere(arrays.used.reshape(len(arrays.used), -1, QUARTER_HOUR_S).any(axis=2)).repeat(
            10, axis=0
        )
        row, quarter = occupied_cells.T
        x, y = rng.integers(8, size=(2, len(occupied_cells))) + 8 * np.array(divmod(row, 10))
        arrays.add_heat(
            np.column_stack([quarter, row, 0 * row, x, y, rng.integers(1, 90, len(occupied_cells))]).tolist()
        )
    arrays.update_sums(arrays.start_s, arrays.start_s + DAY_S, [arrays])
    arrays.save()
    return arrays.day


def create_large_organisation(site_count: int, room_count: int) -> list[Site]:
    """Create the sites. The first has `room_count` rooms. The first 20 have a year of history, the rest 10 days."""
    now = timezone.now()
    year = [now.date() - timedelta(days=days_ago) for days_ago in range(365)]
    sites: list[Site] = []
    template_days: list[Day] = []
    for index in range(site_count):
        if index % SITES_PER_BUILDING == 0:
            building = Building.objects.create(name=f"Building {index // SITES_PER_BUILDING}")
        site = create_site(building, f"Floor {index % SITES_PER_BUILDING}", timezone="Europe/Berlin", simulated=True)
        sites.append(site)
        zones = Zone.objects.bulk_create(
            Zone(site=site, name=f"Room {room_index}", polygon=make_room_polygon(room_index))
            for room_index in range(TYPICAL_ROOM_COUNT if index else room_count)
        )
        issue_token(agent := create_agent(site, "Agent"))
        radios = Radio.objects.bulk_create(Radio(site=site, name=name, role="receiver") for name in "ABC")
        Receiver.objects.bulk_create(
            Receiver(site=site, agent=agent, radio=radio, hardware_id=radio.name, last_seen=now + timedelta(hours=1))
            for radio in radios
        )
        TrainedModel.objects.create(site=site, number=1, size=0, report={}, accuracy=1, usable=True, active=True)
        if index == 0:
            for day in year:
                create_simulated_day(
                    site, zones, day, with_heatmap=(now.date() - day).days < site.position_retention_days
                )
        elif index == 1:
            template_days = [create_simulated_day(site, zones, day, with_heatmap=False) for day in year]
        else:
            room_ids = " ".join(["site", *(zone.id.hex for zone in zones)])
            Day.objects.bulk_create(
                Day(
                    site=site,
                    rooms=room_ids,
                    date=day.date,
                    first_second=day.first_second,
                    sums=day.sums,
                    seconds=day.seconds,
                )
                for day in template_days[: 365 if index < 20 else 10]
            )

    zones = list(sites[0].zones.all())
    Door.objects.bulk_create(
        Door(site=sites[0], zone=zone, other_zone=next_zone) for zone, next_zone in pairwise(zones)
    )
    add_chunks_and_positions(sites[0], zones)
    add_training(sites[0], zones)
    add_alerts(sites[0])
    add_members(sites[0])
    return sites


def add_chunks_and_positions(site: Site, zones: list[Zone]) -> None:
    """Fill the default retention periods: a day of chunks, and a week of one person's positions."""
    end_us, step_us, agent = (
        get_current_time_us() // positions.BLOCK_US * positions.BLOCK_US,
        MICROSECONDS_PER_SECOND // 2,
        site.agents.get(),
    )
    contents = [[str(receiver.id), "1x1x52", 25] for receiver in site.receivers.all()]
    common_fields = {"site": site, "agent": agent, "boot": uuid4(), "offset_us": 0, "packets": 75, "size": 10_000}
    Chunk.objects.bulk_create(
        Chunk(
            sequence=time_us,
            start_us=time_us,
            end_us=time_us + step_us,
            contents=contents,
            file="x" * 150,
            **common_fields,
        )
        for time_us in range(end_us - DAY_S * MICROSECONDS_PER_SECOND, end_us, step_us)
    )
    person = (PersonEstimate("moving", 1, zones[0].id, 0, 1.25, 2.25, 0.0, 0.85),)
    rooms = {zone.id: RoomStatus("vacant", 0.02, 0) for zone in zones} | {zones[0].id: RoomStatus("occupied", 0.98, 1)}
    times_us = range(end_us, end_us + positions.BLOCK_US, FRAME_US)
    positions.store_frames(site, [FrameEstimate(time_us, person, rooms) for time_us in times_us])
    lines = PositionBlock.objects.get(site=site).lines
    PositionBlock.objects.bulk_create(
        PositionBlock(site=site, start_us=time_us, lines=lines)
        for time_us in range(end_us - site.position_retention_days * positions.DAY_US, end_us, positions.BLOCK_US)
    )


def add_training(site: Site, zones: list[Zone]) -> None:
    """Add 26 fortnightly walks of 15 minutes, each with 300 labels, a job and a model."""
    for index in range(26):
        start_us = get_current_time_us() - (14 * index + 2) * positions.DAY_US
        walk = Recording.objects.create(
            site=site, name="Walk", start_us=start_us, end_us=start_us + 900 * MICROSECONDS_PER_SECOND
        )
        session = LabelSession.objects.create(site=site, recording=walk, kind="walk", outcome="finished")
        Label.objects.bulk_create(
            Label(
                session=session,
                client_id=start_s,
                kind="room",
                zone=zones[start_s % len(zones)],
                start=start_s,
                end=start_s + 1,
            )
            for start_s in range(0, 900, 3)
        )
        model = TrainedModel.objects.create(site=site, number=index + 2, size=0, report={}, accuracy=1, usable=True)
        TrainingJob.objects.create(site=site, status="succeeded", model=model, finished_at=timezone.now())


def add_alerts(site: Site) -> None:
    Rule.objects.bulk_create(Rule(site=site, kind="outside_hours", zone=zone) for zone in site.zones.all())
    Broker.objects.bulk_create(Broker(site=site, host="mqtt.example") for _ in range(PAGE_SIZE))
    webhooks = [Webhook(site=site, url="https://hooks.example/", enabled=False) for _ in range(PAGE_SIZE)]
    Webhook.objects.bulk_create(webhooks)
    alerts = Alert.objects.bulk_create(
        Alert(site=site, kind="outside_hours", subjects=[], ended_at=timezone.now()) for _ in range(2000)
    )
    event = {"data": {"message": "Someone has been in Room 1 outside hours."}}
    Delivery.objects.bulk_create(
        Delivery(alert=alert, webhook=webhooks[0], event=event, next_attempt_at=None) for alert in alerts
    )


def add_members(site: Site) -> None:
    users = [User.objects.create_user(f"member{index}@example.com") for index in range(2 * PAGE_SIZE)]
    Membership.objects.bulk_create(Membership(user=user, role="viewer", sites=[site.id]) for user in users)
    invitation_fields = {"role": "viewer", "invited_by": users[0], "expires_at": timezone.now() + timedelta(days=1)}
    Invitation.objects.bulk_create(
        Invitation(email=f"guest{index}@example.com", digest=index, **invitation_fields) for index in range(PAGE_SIZE)
    )
    AuditEntry.objects.bulk_create(AuditEntry(action="site.update", site=site.id) for _ in range(50_000))
