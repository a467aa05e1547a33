"""Ray tracing by the image method: the direct path and first-order wall reflections, with wall attenuation.

Each radio is a list of sources: itself and its mirror images. A scatterer, such as a body or furniture, couples every
source of the transmitter to every source of the receiver.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from localization.arrays import Complexes, Doubles, phasor
from localization.features.preprocessing import SPEED_OF_LIGHT_M_PER_S
from localization.simulation.building import Building
from localization.simulation.scatterers import Pose

WALL_TRANSMISSION = 0.55  # amplitude factor: 5 dB per wall
FLOOR_TRANSMISSION = 0.25
WALL_REFLECTION = 0.4
MAX_IMAGE_SOURCES = 5  # per radio; the strongest are used
CELL_SIZE_M = 0.25
BODY_RADIUS_M = 0.35
BODY_ATTENUATION = 0.6


@dataclass(frozen=True)
class Rays:
    """The rays from one radio's sources to a set of points, as points × sources."""

    amplitude: Doubles
    length: Doubles
    direction: Doubles  # with a last axis of (x, y, z): away from the source


class RadioField:
    """One radio's sources, and a gridded map of each source's gain after wall attenuation."""

    def __init__(self, building: Building, position: Doubles, antennas: Doubles) -> None:
        bounds = np.array([room.bounds for room in building.rooms] + [[*position[:2], *position[:2]]])
        self._origin = bounds[:, :2].min(axis=0) - 1
        axes = [
            np.arange(low, high + 1, CELL_SIZE_M)
            for low, high in zip(self._origin, bounds[:, 2:].max(axis=0), strict=True)
        ]
        cells = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2) + 1e-3
        self._elevations = building.elevations
        storey = max(int(np.searchsorted(building.elevations, position[2], side="right")) - 1, 0)

        walls = building.get_wall_segments(building.levels[storey])
        normals = np.diff(walls, axis=1)[:, 0, ::-1] * (1, -1)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        images = position[:2] - 2 * ((position[:2] - walls[:, 0]) * normals).sum(axis=1, keepdims=True) * normals
        reflected_gains = np.array(
            [
                _compute_reflection_gain(position[:2], *mirror, cells, walls)
                for mirror in zip(images, walls, strict=True)
            ]
        )
        strength = (reflected_gains / (1 + np.linalg.norm(cells - images[:, None], axis=2))).sum(axis=1)
        strongest = np.argsort(-strength)[:MAX_IMAGE_SOURCES]

        self.sources: Doubles = np.vstack(
            [position, np.column_stack([images[strongest], np.full(len(strongest), position[2])])]
        )
        normals = normals[strongest]
        normals = np.pad(normals, ((1, 0), (0, 1)))
        # Each antenna's offset from its source, mirrored with it: sources × antennas × (x, y, z).
        self.antennas: Doubles = antennas - 2 * (normals @ antennas.T)[:, :, None] * normals[:, None]
        planar_gains = np.vstack(
            [_compute_transmission_gain(position[:2], cells, walls), reflected_gains[strongest]]
        ).reshape(-1, *map(len, axes))
        planar_gains = ndimage.gaussian_filter(planar_gains, (0, 1, 1))  # approximates diffraction at shadow edges
        floor_gains = FLOOR_TRANSMISSION ** np.abs(np.arange(len(building.levels)) - storey)
        self._gains = planar_gains[:, None] * floor_gains[:, None, None]

    def trace_rays(self, points: Doubles) -> Rays:
        offsets = points[:, None] - self.sources
        length = np.linalg.norm(offsets, axis=2).clip(1e-3)
        # On stairs, interpolate between the gain maps of adjacent storeys.
        storey = np.interp(points[:, 2] - 1.5, self._elevations, np.arange(len(self._elevations)))
        index = np.vstack([storey, ((points[:, :2] - self._origin) / CELL_SIZE_M).T])
        gain = np.column_stack([ndimage.map_coordinates(grid, index, order=1, mode="nearest") for grid in self._gains])
        return Rays(gain / length.clip(0.7), length, offsets / length[:, :, None])


# For one pose: each radio's responses to the body's parts, which all channels of that radio share.
ResponseCache = dict[RadioField, Complexes]


class Channel:
    """The channel from a transmitter's first antenna to a receiver's antennas, at the given frequencies."""

    def __init__(self, transmitter: RadioField, receiver: RadioField, frequencies: Doubles) -> None:
        self._transmitter, self._receiver = transmitter, receiver
        self._wavenumbers = (2 * np.pi * frequencies / SPEED_OF_LIGHT_M_PER_S).astype(np.float32)
        rays = receiver.trace_rays(transmitter.sources[:1])
        steering = self._compute_steering_vectors(receiver, rays, np.zeros((1, 1, 3)))[0, 0]
        paths = steering.T[:, :, None] * self._compute_frequency_responses(rays)[0][:, None]
        self._direct, self._reflected = paths[0], paths[1:].sum(axis=0)

    def compute_specular_paths(self, poses: list[Pose], sample_count: int) -> Complexes:
        """Return the wall reflections plus the direct path with body shadowing, as samples × antennas × tones."""
        transmission = np.ones(sample_count, np.float32)
        for pose in poses:
            distance_m = self._compute_line_of_sight_distance(pose.centre)
            transmission *= 1 - BODY_ATTENUATION * pose.opacity * np.exp(-((distance_m / BODY_RADIUS_M) ** 2))
        return np.asarray(transmission[:, None, None] * self._direct + self._reflected)

    def compute_scattered_paths(self, pose: Pose, cache: ResponseCache) -> Complexes:
        """Return the paths via the parts of `pose`, by the radar equation, as samples × antennas × tones."""
        for field in {self._transmitter, self._receiver} - cache.keys():
            cache[field] = self._compute_part_responses(field, pose)
        amplitudes = np.sqrt(pose.cross_sections_m2 / (4 * np.pi), dtype=np.float32)[:, :, None, None]
        return np.asarray((cache[self._transmitter][:, :, :1] * amplitudes * cache[self._receiver]).sum(axis=1))

    def _compute_part_responses(self, field: RadioField, pose: Pose) -> Complexes:
        """Return samples × parts × antennas × tones."""
        is_moving = np.ptp(pose.centre, axis=0).any()
        rays = field.trace_rays(pose.centre if is_moving else pose.centre[:1])
        steering = self._compute_steering_vectors(field, rays, pose.offsets)
        sample_count, part_count, antenna_count, source_count = steering.shape
        responses = steering.reshape(sample_count, -1, source_count) @ self._compute_frequency_responses(rays)
        return responses.reshape(sample_count, part_count, antenna_count, -1)

    def _compute_frequency_responses(self, rays: Rays) -> Complexes:
        phase = rays.length.astype(np.float32)[:, :, None] * self._wavenumbers
        return rays.amplitude.astype(np.float32)[:, :, None] * phasor(-phase)

    def _compute_steering_vectors(self, field: RadioField, rays: Rays, offsets: Doubles) -> Complexes:
        """Return samples × parts × antennas × sources. Far-field approximation: offsets change only the phase."""
        part_offsets = offsets @ rays.direction.transpose(0, 2, 1)
        antenna_offsets = (rays.direction.transpose(1, 0, 2) @ field.antennas.transpose(0, 2, 1)).transpose(1, 2, 0)
        return phasor(self._wavenumbers.mean() * (antenna_offsets[:, None] - part_offsets[:, :, None]))

    def _compute_line_of_sight_distance(self, points: Doubles) -> Doubles:
        """Return the distance from `points` to the segment between the radios."""
        start = self._transmitter.sources[0]
        direction = self._receiver.sources[0] - start
        fraction = ((points - start) @ direction / max(direction @ direction, 1e-6)).clip(0, 1)
        offsets = points - start - fraction[:, None] * direction
        return np.asarray(np.linalg.norm(offsets * (1, 1, 0.3), axis=1))  # bodies are elongated in z


def _compute_reflection_gain(radio: Doubles, image: Doubles, wall: Doubles, cells: Doubles, walls: Doubles) -> Doubles:
    """Return the amplitude at each cell after a reflection off `wall`, or 0 where there is no such path."""
    fraction = _find_wall_intersections(image, cells, wall[None])[:, 0]
    is_hit = np.isfinite(fraction)
    reflection_points = image + fraction[is_hit, None] * (cells[is_hit] - image)
    gain = np.zeros(len(cells))
    gain[is_hit] = (
        WALL_REFLECTION
        * _compute_transmission_gain(radio, reflection_points, walls)
        * _compute_transmission_gain(reflection_points, cells[is_hit], walls)
    )
    return gain


def _compute_transmission_gain(start: Doubles, end: Doubles, walls: Doubles) -> Doubles:
    return np.asarray(WALL_TRANSMISSION ** np.isfinite(_find_wall_intersections(start, end, walls)).sum(axis=1))


def _find_wall_intersections(start: Doubles, end: Doubles, walls: Doubles) -> Doubles:
    """Return lines × walls: the fraction from `start` to `end` at the intersection, or NaN without one."""

    def compute_cross_product(first: Doubles, second: Doubles) -> Doubles:
        return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]

    line, to_wall, wall = (end - start)[:, None], walls[:, 0] - start[..., None, :], walls[:, 1] - walls[:, 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        determinant = compute_cross_product(line, wall)
        along_line = compute_cross_product(to_wall, wall) / determinant
        along_wall = compute_cross_product(to_wall, line) / determinant
    intersects = (along_line > 1e-6) & (along_line < 1 - 1e-6) & (along_wall >= 0) & (along_wall < 1)
    return np.where(intersects, along_line, np.nan)
