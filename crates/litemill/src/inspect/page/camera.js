// Panning and zooming, and the strip that shows where in the model the view is.

const MAX_ZOOM = 3;
/** Below this, text is too small to read and slow to draw. */
const FAR = 0.35;

const camera = {
  /** The point of the scene that is in the middle of the view. */
  x: 0,
  y: 0,
  zoom: 1,
  scene: { width: 1, height: 1 },

  fitting() {
    const { width, height } = byId("view").getBoundingClientRect();
    return Math.min(1, width / (this.scene.width + 80), height / (this.scene.height + 80));
  },

  move({ x = this.x, y = this.y, zoom = this.zoom }) {
    const within = (value, low, high) => Math.min(high, Math.max(low, value));
    const { width, height } = byId("view").getBoundingClientRect();
    this.zoom = within(zoom, this.fitting() / 2, MAX_ZOOM);
    [this.x, this.y] = [within(x, 0, this.scene.width), within(y, 0, this.scene.height)];
    const [left, top] = [width / 2 - this.x * this.zoom, height / 2 - this.y * this.zoom];
    byId("scene").setAttribute("transform", `translate(${left},${top}) scale(${this.zoom})`);
    byId("scene").classList.toggle("far", this.zoom < FAR);
    const whole = this.zoom * Math.max(1, this.scene.height);
    fill(byId("thumb"), { y: -top / whole, height: height / whole }, []);
  },

  fit() {
    this.move({ x: this.scene.width / 2, y: this.scene.height / 2, zoom: this.fitting() });
  },

  pan(dx, dy) {
    this.move({ x: this.x + dx / this.zoom, y: this.y + dy / this.zoom });
  },

  /** Keeps in place the point under the pointer, or else the middle. */
  zoomBy(factor, pointer) {
    const { left, top, width, height } = byId("view").getBoundingClientRect();
    const [dx, dy] = pointer ? [pointer.clientX - left - width / 2, pointer.clientY - top - height / 2] : [0, 0];
    const before = this.zoom;
    this.move({ zoom: before * factor });
    this.pan(dx * (this.zoom / before - 1), dy * (this.zoom / before - 1));
  },

  /** Brings a point into view, at a size that can be read. */
  reveal({ x, y }) {
    const { width, height } = byId("view").getBoundingClientRect();
    const keep = (own, point, size) =>
      this.zoom >= FAR && Math.abs(point - own) * this.zoom < size / 2 - 90 ? own : point;
    this.move({ x: keep(this.x, x, width), y: keep(this.y, y, height), zoom: this.zoom < FAR ? 1 : this.zoom });
  },
};

/** Calls `drag` for each move of a pressed pointer, and `click` if it is let go where it was pressed. */
function follow(element, drag, click) {
  element.onpointerdown = (down) => {
    if (down.button !== 0) return;
    let last = down;
    element.onpointermove = (move) => {
      if (last === down && Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) < 4) return;
      element.setPointerCapture(move.pointerId);
      drag(move, last);
      last = move;
    };
    element.onpointerup =
      element.onpointercancel =
      element.onpointerleave =
        (up) => {
          element.onpointermove = element.onpointerup = element.onpointercancel = element.onpointerleave = null;
          if (last === down && up.type === "pointerup") click(down);
        };
  };
}
