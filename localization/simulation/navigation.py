"""Shortest-path planning through a building, with clearance from its walls."""

import numpy as np
import shapely
from scipy import ndimage, sparse, spatial
from scipy.sparse import csgraph

from localization.arrays import Doubles, Indices
from localization.errors import InputError
from localization.simulation.building import Building

NODE_SPACING_M = 0.25
WALL_CLEARANCE_M = 0.3
EXTERIOR_DISTANCE_M = 2.0  # from the entrance to the node where people spawn and despawn


class NavigationGraph:
    """A graph of walkable positions: a grid in each room, connected at the doorways."""

    def __init__(self, building: Building) -> None:
        grids = [_make_room_grid(room) for room in building.rooms]
        positions = [
            np.column_stack([grid, building.compute_floor_heights(room, grid)]) for room, grid in enumerate(grids)
        ]
        self.positions: Doubles = np.concatenate(positions)
        self.room_indices: Indices = np.repeat(np.arange(len(grids)), [len(grid) for grid in grids])
        self.exterior_node: int | None = None
        self._nodes_by_room = [np.flatnonzero(self.room_indices == room) for room in range(len(grids))]

        neighbours = [spatial.KDTree(grid).query_pairs(2.3 * NODE_SPACING_M, output_type="ndarray") for grid in grids]
        edges = np.concatenate([nodes[pairs] for nodes, pairs in zip(self._nodes_by_room, neighbours, strict=True)])
        for door in building.doorways:
            interior_node = self.find_nearest_node(door.position, door.rooms[1])
            if door.rooms[0] >= 0:
                edges = np.vstack([edges, [interior_node, self.find_nearest_node(door.position, door.rooms[0])]])
            elif self.exterior_node is None:
                self.exterior_node = self._add_exterior_node(interior_node, np.array(door.position))
                edges = np.vstack([edges, [interior_node, self.exterior_node]])
        starts, ends = self.positions[edges.T]
        lengths = np.linalg.norm(starts - ends, axis=1)
        self._graph = sparse.csr_matrix((lengths + 1e-6, edges.T), shape=(len(self.positions),) * 2)

        _, component = csgraph.connected_components(self._graph, directed=False)
        is_reachable = component == np.bincount(component).argmax()
        for zone, nodes in zip(building.plan.zones, self._nodes_by_room, strict=True):
            if not is_reachable[nodes].any():
                raise InputError(f'The simulator finds no way into "{zone.name}". Give it a door.')
        self._nodes_by_room = [nodes[is_reachable[nodes]] for nodes in self._nodes_by_room]

    def get_room_nodes(self, room: int) -> Indices:
        return self._nodes_by_room[room]

    def find_nearest_node(self, point: tuple[float, float], room: int) -> int:
        nodes = self._nodes_by_room[room]
        return int(nodes[np.linalg.norm(self.positions[nodes, :2] - point, axis=1).argmin()])

    def find_path(self, start: int, goal: int) -> tuple[Doubles, Indices]:
        """Return the smoothed shortest path as points about 5 cm apart, and each point's room index."""
        _, successors = csgraph.dijkstra(self._graph, directed=False, indices=goal, return_predecessors=True)
        path = [start]
        while path[-1] != goal:
            path.append(successors[path[-1]])
        waypoints = self.positions[path]
        distances = np.r_[0, np.linalg.norm(np.diff(waypoints, axis=0), axis=1).cumsum()]
        sample_distances = np.linspace(0, distances[-1], int(distances[-1] / 0.05) + 2)
        points = np.column_stack([np.interp(sample_distances, distances, axis) for axis in waypoints.T])
        padded = np.pad(points, ((12, 12), (0, 0)), mode="reflect", reflect_type="odd")  # keeps the endpoints fixed
        smoothed = ndimage.gaussian_filter1d(padded, sigma=3, axis=0)[12:-12]
        nearest_waypoints = np.interp(sample_distances, distances, np.arange(len(path))).round().astype(int)
        return smoothed, self.room_indices[path][nearest_waypoints]

    def _add_exterior_node(self, interior_node: int, door: Doubles) -> int:
        outward = door - self.positions[interior_node, :2]
        position = door + EXTERIOR_DISTANCE_M * outward / np.linalg.norm(outward)
        self.positions = np.vstack([self.positions, [*position, self.positions[interior_node, 2]]])
        self.room_indices = np.append(self.room_indices, -1)
        return len(self.positions) - 1


def _make_room_grid(room: shapely.Polygon) -> Doubles:
    left, bottom, right, top = room.bounds
    points = np.stack(
        np.meshgrid(np.arange(left, right, NODE_SPACING_M), np.arange(bottom, top, NODE_SPACING_M)), axis=-1
    ).reshape(-1, 2)
    points += NODE_SPACING_M / 2
    interior_points: Doubles = points[shapely.contains_xy(room.buffer(-WALL_CLEARANCE_M), *points.T)]
    return interior_points if len(interior_points) else shapely.get_coordinates(room.representative_point())
