"""Chooses which pairs of boards are measured, and in which direction.

A trained model depends on its links, so the choice is saved, and changes only when a board is added.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import msgspec

from capture_agent.state import load_state, save_state

MAX_BOARDS = 20  # ESP-NOW's limit of peers


class Link(NamedTuple):
    transmitter: str  # a MAC address
    receiver: str


class _SavedTopology(msgspec.Struct):
    boards: list[str] = msgspec.field(name="boards", default_factory=list)
    links: list[Link] = msgspec.field(name="links", default_factory=list)  # one per pair, the preferred ones first


class Topology:
    def __init__(self, path: Path, max_link_count: int) -> None:
        self._path = path
        self._max_link_count = max_link_count
        saved = load_state(path, _SavedTopology) or _SavedTopology()
        self.boards, self.links = saved.boards, saved.links
        self._balance_preferred_links()

    def add_board(self, mac: str) -> None:
        """Link `mac` to every board. It transmits to the half that receives least, and receives from the rest."""
        receive_counts = Counter(link.receiver for link in self.links)
        peers = sorted(self.boards, key=lambda peer: receive_counts[peer])
        half = len(peers) // 2
        self.links += [Link(mac, peer) for peer in peers[:half]] + [Link(peer, mac) for peer in peers[half:]]
        self.boards.append(mac)
        self._balance_preferred_links()
        self._save()

    def replace_board(self, old_mac: str, new_mac: str) -> None:
        self.boards[self.boards.index(old_mac)] = new_mac
        self.links = [Link(*(new_mac if mac == old_mac else mac for mac in link)) for link in self.links]
        self._save()

    def select_links(self, usable_links: Collection[Link]) -> list[Link]:
        """Return the usable preferred links, and spend the rest of the budget on the boards with the fewest."""
        selected = [link for link in self.links[: self._max_link_count] if link in usable_links]
        spare = [link for link in self.links[self._max_link_count :] if link in usable_links]
        while spare and len(selected) < self._max_link_count:
            loads = _get_loads(spare, selected)
            selected.append(spare.pop(loads.index(min(loads))))
        return selected

    def _balance_preferred_links(self) -> None:
        """Swap preferred and spare links while that lowers the sum of the boards' squared degrees.

        A promoted link is directed to the board that receives less.
        """
        count = self._max_link_count
        while len(self.links) > count:
            loads = _get_loads(self.links, self.links[:count])
            receive_counts = Counter(link.receiver for link in self.links[:count])
            busiest = max(range(count), key=lambda index: (loads[index], receive_counts[self.links[index].receiver]))
            idlest = min(range(count, len(loads)), key=loads.__getitem__)
            if loads[idlest] >= loads[busiest] - 2:
                return
            promoted = Link(*sorted(self.links[idlest], key=lambda mac: -receive_counts[mac]))
            self.links[busiest], self.links[idlest] = promoted, self.links[busiest]

    def _save(self) -> None:
        save_state(self._path, _SavedTopology(self.boards, self.links))


def _get_loads(links: Iterable[Link], graph: Iterable[Link]) -> list[int]:
    """Return, for each of `links`, the sum of the degrees of its two boards in `graph`."""
    degrees = Counter(chain.from_iterable(graph))
    return [degrees[link.transmitter] + degrees[link.receiver] for link in links]
