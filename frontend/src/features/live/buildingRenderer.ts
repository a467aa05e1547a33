import {
  Box3,
  BufferGeometry,
  CanvasTexture,
  CapsuleGeometry,
  CircleGeometry,
  DoubleSide,
  EdgesGeometry,
  ExtrudeGeometry,
  Group,
  Line,
  LineBasicMaterial,
  LineSegments,
  Mesh,
  MeshBasicMaterial,
  PerspectiveCamera,
  Scene as ThreeScene,
  Shape,
  ShapeGeometry,
  Sphere,
  Sprite,
  SpriteMaterial,
  SRGBColorSpace,
  Vector2,
  Vector3,
  WebGLRenderer,
  type Object3D,
} from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import { getSeriesColour, type Palette } from "../../map/palette";
import type { Plan } from "../../map/plan";
import type { Person, Scene } from "./scene";

const WALL_HEIGHT_M = 0.5;
const FIELD_OF_VIEW_DEG = 30;

const createSurfaceMaterial = (color: string, opacity: number) =>
  new MeshBasicMaterial({ color, opacity, transparent: true, depthWrite: false, side: DoubleSide });

/** Disposes the geometries, materials and textures under `root`: GPU resources are not garbage collected. */
function disposeResources(root: Object3D) {
  root.traverse((object) => {
    if (object instanceof Sprite) object.material.map?.dispose();
    if (object instanceof Mesh || object instanceof Line || object instanceof Sprite) {
      object.geometry.dispose();
      object.material.dispose();
    }
  });
  root.clear();
}

function createLabelSprite(text: string, colour: string, height: number): Sprite {
  const canvas = new OffscreenCanvas(512, 64);
  const context = canvas.getContext("2d");
  if (context) {
    Object.assign(context, { font: '550 44px "Inter Variable", sans-serif', fillStyle: colour, textAlign: "center" });
    context.fillText(text, 256, 46, 512);
  }
  const map = new CanvasTexture(canvas);
  map.colorSpace = SRGBColorSpace;
  const label = new Sprite(new SpriteMaterial({ map, depthWrite: false }));
  label.scale.set(8 * height, height, 1);
  return label;
}

/** Renders a site's floors with three.js as an exploded view. The z axis points up. */
export class BuildingRenderer {
  private renderer = new WebGLRenderer({ antialias: true, alpha: true });
  private camera = new PerspectiveCamera(FIELD_OF_VIEW_DEG, 1, 0.1, 5000);
  private threeScene = new ThreeScene();
  private people = new Group();
  private floorMaterials = new Map<string, MeshBasicMaterial>();
  private controls: OrbitControls;
  private observer: ResizeObserver;
  private diagonalM: number;

  constructor(
    container: HTMLElement,
    plan: Plan,
    private palette: Palette,
  ) {
    const vertices = plan.zones.flatMap(({ polygon }) => polygon ?? []).map(([x, y]) => new Vector3(x, y, 0));
    this.diagonalM = new Box3().setFromPoints(vertices).getSize(new Vector3()).length();
    plan.zones.forEach((zone) => this.addRoom(zone));
    const { center, radius } = new Box3().setFromObject(this.threeScene).getBoundingSphere(new Sphere());
    this.threeScene.add(this.people);

    const aspectFactor = Math.min(container.clientWidth / container.clientHeight, 1);
    const distance = radius / Math.sin((FIELD_OF_VIEW_DEG * aspectFactor * Math.PI) / 360);
    this.camera.up.set(0, 0, 1);
    this.camera.position.set(0.45, -1, 0.55).setLength(distance).add(center);
    this.controls = new OrbitControls(this.camera, this.renderer.domElement);
    this.controls.target.copy(center);
    this.controls.maxPolarAngle = Math.PI / 2;
    this.controls.listenToKeyEvents(container);
    this.controls.addEventListener("change", this.render);
    this.controls.update();

    container.append(this.renderer.domElement);
    this.observer = new ResizeObserver(() => this.resize(container));
    this.observer.observe(container);
  }

  renderScene({ people, getRoomState, truth }: Scene) {
    for (const [id, material] of this.floorMaterials) {
      const state = getRoomState(id);
      material.color.set(state === "occupied" ? this.palette.accent : this.palette.neutral);
      material.opacity = state === "vacant" ? 0.08 : 0.35;
    }
    disposeResources(this.people);
    people.forEach((person) => this.addPerson(person));
    if (truth) {
      const truthMarker = new Mesh(new CircleGeometry(0.2), createSurfaceMaterial(this.palette.text, 1));
      truthMarker.position.set(truth.x, truth.y, this.getElevation(truth.floor) + 0.04);
      this.people.add(truthMarker);
    }
    this.render();
  }

  dispose() {
    this.observer.disconnect();
    this.controls.dispose();
    disposeResources(this.threeScene);
    this.renderer.dispose();
    this.renderer.forceContextLoss();
    this.renderer.domElement.remove();
  }

  private getElevation = (level: number) => level * Math.max(3, this.diagonalM / 2.5);

  private render = () => this.renderer.render(this.threeScene, this.camera);

  private resize({ clientWidth, clientHeight }: HTMLElement) {
    this.renderer.setPixelRatio(devicePixelRatio);
    this.renderer.setSize(clientWidth, clientHeight);
    this.camera.aspect = clientWidth / clientHeight;
    this.camera.updateProjectionMatrix();
    this.render();
  }

  private addRoom({ id, name, polygon, floor = 0, top_floor }: Plan["zones"][number]) {
    if (!polygon) return;
    const shape = new Shape(polygon.map(([x, y]) => new Vector2(x, y)));
    const depth = top_floor == null ? WALL_HEIGHT_M : this.getElevation(top_floor - floor);
    const floorMesh = new Mesh(new ShapeGeometry(shape), createSurfaceMaterial(this.palette.neutral, 0.08));
    const walls = new LineSegments(
      new EdgesGeometry(new ExtrudeGeometry(shape, { depth, bevelEnabled: false })),
      new LineBasicMaterial({ color: this.palette.wall, transparent: true, opacity: 0.7 }),
    );
    const label = createLabelSprite(name, this.palette.text, this.diagonalM / 30);
    new Box3().setFromObject(floorMesh).getCenter(label.position).setZ(WALL_HEIGHT_M);
    const room = new Group().add(floorMesh, walls, label);
    room.position.z = this.getElevation(floor);
    this.threeScene.add(room);
    this.floorMaterials.set(id, floorMesh.material);
  }

  private addPerson({ id, floor, position: [x, y], radius, trail }: Person) {
    const colour = getSeriesColour(this.palette, id);
    const z = this.getElevation(floor) + 0.02;
    const body = new Mesh(
      new CapsuleGeometry(0.22, 1.2).rotateX(Math.PI / 2),
      new MeshBasicMaterial({ color: colour }),
    );
    const uncertaintyDisc = new Mesh(new CircleGeometry(radius, 48), createSurfaceMaterial(colour, 0.2));
    const path = new BufferGeometry().setFromPoints([...trail, [x, y]].map(([x, y]) => new Vector3(x, y, z)));
    body.position.set(x, y, z + 0.82);
    uncertaintyDisc.position.set(x, y, z);
    this.people.add(body, uncertaintyDisc, new Line(path, new LineBasicMaterial({ color: colour })));
  }
}
