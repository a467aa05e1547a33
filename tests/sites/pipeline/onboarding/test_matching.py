"""A mesh from its first status report to a training dataset, with boards matched wrongly at first."""

import time
from dataclasses import replace
from functools import cache
from uuid import uuid4

import pytest

from capture_agent import chunks
from localization.features.link_endpoints import find_link_transmitter
from localization.features.link_selection import select_links
from localization.simulation import Hardware, Simulator, sample_mesh_plan
from localization.site_folder import open_site
from sites.capture.services import create_agent, store_chunk
from sites.capture.services.receivers import get_or_create_receivers
from sites.labeling.models import Label
from sites.labeling.services import build_training_dataset, get_coverage, sessions
from sites.live.services.replacements import get_transmitter_macs, restore_trained_macs
from sites.pipeline.transfer.exporting import export_site
from sites.pipeline.transfer.importing import import_site
from sites.plans.models import Building
from sites.plans.services import import_plan
from sites.training.models import TrainedModel
from tests.support.radios import STREAM, make_packets

PLAN = sample_mesh_plan()
MACS = {radio.name: radio.mac for radio in PLAN.radios}
FIRST, *_, LAST = MACS
DURATION_S = 3


@cache
def simulate_blocks():
    return list(Simulator(PLAN, Hardware(20, antennas=1, tones=52)).walk(DURATION_S).read())


TRUE_LINKS = {
    (transmitter, receiver)
    for receiver, packets in simulate_blocks()
    for transmitter in MACS
    if MACS[transmitter] == packets.stream.transmitter
}


class MeshSite:
    """A site whose planned radios have no addresses, and whose boards are known by the names of their true places."""

    def __init__(self, api):
        self.site = import_plan(Building.objects.create(name="Mesh"), PLAN)
        self.site.radios.update(mac="", role="receiver")
        self.api, self.url, self.agent = api, f"/api/v1/sites/{self.site.pk}", create_agent(self.site, "Pi")
        get_or_create_receivers(self.agent, [f"mesh:{mac}" for mac in MACS.values()])
        self.next_start = int(time.time()) - 600

    def match_board(self, board, place):
        receiver = self.site.receivers.exclude(agent=None).get(hardware_id=f"mesh:{MACS[board]}")
        body = {"radio": self.site.radios.get(name=place).pk}
        assert self.api.post(f"{self.url}/receivers/{receiver.pk}/swap/", body).json()["name"] == place

    def match_boards(self, **wrong_places):
        for board in MACS:
            self.match_board(board, wrong_places.get(board, board))

    def record_walk(self, is_included=lambda receiver, mac: True):
        start, self.next_start = self.next_start, self.next_start + 60
        blocks = [
            (f"mesh:{MACS[receiver]}", packets)
            for receiver, packets in simulate_blocks()
            if is_included(receiver, packets.stream.transmitter)
        ]
        for part in chunks.split_by_size(blocks):
            store_chunk(self.agent, chunks.encode(chunks.Chunk(uuid4(), 0, part)), start * 10**6)
        session = sessions.start_session(self.site, "walk", start)
        zone = self.site.zones.first()
        Label.objects.create(session=session, client_id="1", kind="room", zone=zone, start=0, end=DURATION_S)
        sessions.finish_session(session, start + DURATION_S)

    def add_model(self):
        self.site.refresh_from_db()
        radio_ids = {radio.name: str(radio.pk) for radio in self.site.radios.all()}
        fields = {"number": 1, "size": 0, "report": {}, "accuracy": 1, "usable": True, "radio_ids": radio_ids}
        return TrainedModel.objects.create(site=self.site, plan_revision=self.site.plan_revision, **fields)


@pytest.fixture
def mesh(api, in_organisation):
    return MeshSite(api)


def get_link_names(dataset):
    links = select_links(dataset.plan, dataset.recordings)
    return {(find_link_transmitter(dataset.plan, link).name, link.receiver) for link in links}


def test_matching_leaves_one_transceiver_per_board(mesh):
    assert mesh.site.radios.count() == 2 * len(MACS)
    mesh.match_boards()
    assert dict(mesh.site.radios.filter(role="transceiver").values_list("name", "mac")) == MACS
    assert mesh.site.radios.count() == len(MACS)


def test_swap_keeps_walk_and_corrects_both_ends_of_its_links(mesh):
    mesh.match_boards(**{FIRST: LAST, LAST: FIRST})
    mesh.record_walk()
    assert get_link_names(build_training_dataset(mesh.site)) != TRUE_LINKS
    mesh.match_board(FIRST, FIRST)
    assert get_coverage(mesh.site).session_count == 1
    assert get_link_names(build_training_dataset(mesh.site)) == TRUE_LINKS


@pytest.mark.parametrize("has_walk", [True, False])
def test_swap_outdates_only_model_trained_on_the_boards(mesh, has_walk):
    mesh.match_boards(**{FIRST: LAST, LAST: FIRST})
    if has_walk:
        mesh.record_walk()
    model = mesh.add_model()
    mesh.match_board(FIRST, FIRST)
    model = TrainedModel.objects.get(pk=model.pk)
    assert model.outdated == has_walk
    assert model.radio_ids[LAST] == str(mesh.site.radios.get(name=FIRST if has_walk else LAST).pk)


def test_lost_node_costs_only_its_links(mesh):
    mesh.match_boards()
    mesh.record_walk(lambda receiver, mac: mac == MACS[FIRST] or receiver != LAST)
    mesh.record_walk(lambda receiver, mac: mac != MACS[FIRST] and receiver != FIRST)
    assert get_coverage(mesh.site).session_count == 2
    mesh.site.radios.get(name=FIRST).delete()
    dataset = build_training_dataset(mesh.site)
    assert len(dataset.recordings) == 2
    assert get_link_names(dataset) == {link for link in TRUE_LINKS if FIRST not in link}


def test_export_and_import_keep_every_link(mesh, tmp_path):
    mesh.match_boards()
    mesh.record_walk()
    export_site(mesh.site, tmp_path / "site")
    with open_site(tmp_path / "site") as dataset:
        assert get_link_names(dataset) == TRUE_LINKS
    assert get_link_names(build_training_dataset(import_site(tmp_path / "site")[0])) == TRUE_LINKS


def test_replacement_node_transmits_under_the_address_that_the_model_knows(mesh):
    mesh.match_boards()
    model, new_mac = mesh.add_model(), "02:00:00:00:99:99"
    spare = get_or_create_receivers(mesh.agent, [f"mesh:{new_mac}"])[f"mesh:{new_mac}"]
    mesh.api.patch(f"{mesh.url}/receivers/{spare.pk}/", {"radio": mesh.site.radios.get(name=FIRST).pk})
    blocks = [("any", make_packets([0], replace(STREAM, transmitter=mac))) for mac in (new_mac, MACS[LAST])]
    radio_ids = TrainedModel.objects.get(pk=model.pk).radio_ids
    restored = restore_trained_macs(blocks, PLAN, radio_ids, get_transmitter_macs(mesh.site))
    assert [packets.stream.transmitter for _, packets in restored] == [MACS[FIRST], MACS[LAST]]
    assert mesh.site.radios.count() == len(MACS)
