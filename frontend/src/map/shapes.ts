import type { Coordinate } from "ol/coordinate";
import Polygon from "ol/geom/Polygon";

export const createPolygon = (vertices: Coordinate[]) => new Polygon([[...vertices, ...vertices.slice(0, 1)]]);
