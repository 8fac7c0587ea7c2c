// Draws the part of the graph that is in sight, and lets the user move, zoom and pick.

const ZOOM = { most: 2.5, readable: 0.35 };

class GraphCanvas extends Canvas {
  /** `page` has the model, its layout, and what is selected and found. */
  constructor(element, page) {
    super(element);
    this.page = page;
    this.inSight = new Set();
    this.pointers = new Map();
    element.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    element.addEventListener("pointerdown", (event) => this.onPointerDown(event));
    element.addEventListener("pointermove", (event) => this.onPointerMove(event));
    element.addEventListener("pointerup", (event) => this.onPointerUp(event));
    element.addEventListener("pointercancel", (event) => this.pointers.delete(event.pointerId));
  }

  /** The point of the graph that is in the middle, and the scale. Each model keeps its own. */
  get camera() {
    return (this.page.layout.camera ??= { x: 0, y: this.height / 2 - 28, scale: 1 });
  }

  toGraph(x, y) {
    const { camera } = this;
    return { x: camera.x + (x - this.width / 2) / camera.scale, y: camera.y + (y - this.height / 2) / camera.scale };
  }

  fittingScale() {
    const { left, right, top, bottom } = this.page.layout.bounds;
    return Math.min(1, (this.width - 48) / (right - left), (this.height - 48) / (bottom - top));
  }

  moveTo(x, y, scale = this.camera.scale) {
    const { left, right, top, bottom } = this.page.layout.bounds;
    Object.assign(this.camera, { x: Math.min(right, Math.max(left, x)), y: Math.min(bottom, Math.max(top, y)), scale });
    this.redraw();
  }

  pan(dx, dy) {
    this.moveTo(this.camera.x + dx / this.camera.scale, this.camera.y + dy / this.camera.scale);
  }

  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const fixed = this.toGraph(x, y);
    const scale = Math.min(ZOOM.most, Math.max(this.fittingScale() / 2, this.camera.scale * factor));
    this.moveTo(fixed.x - (x - this.width / 2) / scale, fixed.y - (y - this.height / 2) / scale, scale);
  }

  fit() {
    const { left, right, top, bottom } = this.page.layout.bounds;
    this.moveTo((left + right) / 2, (top + bottom) / 2, this.fittingScale());
  }

  center(box) {
    const scale = this.camera.scale < ZOOM.readable ? 1 : this.camera.scale;
    // No emptiness above the first box, or below the last.
    const reach = (this.height / 2 - 28) / scale;
    const { bounds, isDone } = this.page.layout;
    this.moveTo(box.x, Math.max(reach, Math.min(box.y, isDone ? bounds.bottom - reach : Infinity)), scale);
  }

  boxAt(event) {
    const { x, y } = this.toGraph(event.offsetX, event.offsetY);
    return [...this.inSight].find((box) => Math.abs(box.x - x) <= BOX.width / 2 && Math.abs(box.y - y) <= BOX.height / 2);
  }

  onWheel(event) {
    event.preventDefault();
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 24;
    // A pinch on a touchpad comes as a wheel with Ctrl.
    if (!event.ctrlKey && !event.metaKey) return this.pan(event.deltaX * pixels, event.deltaY * pixels);
    this.zoom(Math.exp(-Math.max(-30, Math.min(30, event.deltaY * pixels)) / 100), event.offsetX, event.offsetY);
  }

  onPointerDown(event) {
    this.element.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, { x: event.offsetX, y: event.offsetY });
    this.dragged = 0;
  }

  onPointerMove(event) {
    const before = this.pointers.get(event.pointerId);
    if (!before) {
      const box = this.boxAt(event);
      this.element.style.cursor = box ? "pointer" : "grab";
      this.element.title = box?.name.slice(0, 300) ?? "";
      return;
    }
    const now = { x: event.offsetX, y: event.offsetY };
    const apart = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
    const other = [...this.pointers.values()].find((pointer) => pointer !== before);
    this.pointers.set(event.pointerId, now);
    this.dragged += apart(now, before);
    if (other) this.zoom(apart(now, other) / (apart(before, other) || 1), other.x, other.y);
    else this.pan(before.x - now.x, before.y - now.y);
  }

  onPointerUp(event) {
    if (this.pointers.delete(event.pointerId) && this.dragged < 4) this.page.select(this.boxAt(event));
  }

  draw(context) {
    const { layout, selected } = this.page;
    const { x, y, scale } = this.camera;
    const [from, to] = [this.toGraph(0, 0), this.toGraph(this.width, this.height)];
    const overlaps = ({ top, bottom }) => bottom >= from.y && top <= to.y;
    const bands = layout.bands.filter(overlaps);
    const edges = [...bands.flatMap((band) => band.edges), ...layout.farEdges].filter(overlaps);
    const isInSight = (box) =>
      Math.abs(box.x - x) <= (to.x - from.x + BOX.width) / 2 && Math.abs(box.y - y) <= (to.y - from.y + BOX.height) / 2;
    this.inSight = new Set(bands.flatMap((band) => band.boxes).filter(isInSight));

    context.translate(this.width / 2, this.height / 2);
    context.scale(scale, scale);
    context.translate(-x, -y);
    this.drawEdges(context, edges, "edge", 1.2);
    this.drawEdges(context, edges.filter((edge) => edge.from === selected || edge.to === selected), "accent", 1.8);
    for (const box of this.inSight) {
      context.globalAlpha = this.page.found && !this.page.found.has(box) ? 0.3 : 1;
      if (scale < ZOOM.readable) this.drawSpeck(context, box);
      else this.drawBox(context, box);
    }
    this.page.plot.redraw();
  }

  drawEdges(context, edges, color, width) {
    const { scale } = this.camera;
    const [top, bottom] = [this.toGraph(0, 0).y - BOX.height, this.toGraph(0, this.height).y + BOX.height];
    const lines = new Path2D();
    const heads = new Path2D();
    const passing = new Set();
    for (const { points, trunk } of edges) {
      const [start, end] = [points[0], points.at(-1)];
      if (trunk && start.y < top && end.y > bottom) {
        passing.add(trunk.x);
        continue;
      }
      lines.moveTo(start.x, start.y);
      if (trunk) {
        const [out, back] = [start.y + RANK_GAP / 3, end.y - RANK_GAP / 2];
        const corners = [[start.x, out], [trunk.x, out], [trunk.x, back], [end.x, back], [end.x, end.y]];
        for (let i = 0; i < 4; ++i) lines.arcTo(...corners[i], ...corners[i + 1], 5);
        lines.lineTo(end.x, end.y);
      } else {
        for (let i = 1; i < points.length; ++i) {
          const [a, b] = [points[i - 1], points[i]];
          const foot = b === end ? b.y - 4 : b.y;
          lines.bezierCurveTo(a.x, (a.y + foot) / 2, b.x, (a.y + foot) / 2, b.x, foot);
        }
      }
      if (scale < ZOOM.readable) continue;
      heads.moveTo(end.x, end.y);
      heads.lineTo(end.x - 3.5, end.y - 6);
      heads.lineTo(end.x + 3.5, end.y - 6);
    }
    for (const x of passing) {
      lines.moveTo(x, top);
      lines.lineTo(x, bottom);
    }
    context.strokeStyle = context.fillStyle = this.color(color);
    context.lineWidth = Math.max(width, 0.6 / scale);
    context.stroke(lines);
    context.fill(heads);
  }

  isAlarming(box) {
    const { model, series } = this.page;
    return box === model.culprit || series?.byBox.get(box)?.some((point) => point.alarming);
  }

  /** From afar, a box is its colour. Those that matter keep a size that can be seen. */
  drawSpeck(context, box) {
    const mark = box === this.page.selected ? "accent" : this.isAlarming(box) ? "bad" : null;
    const least = (mark ? 8 : this.page.found?.has(box) ? 4 : 1) / this.camera.scale;
    const [width, height] = [Math.max(BOX.width, 2 * least), Math.max(BOX.height, least)];
    context.fillStyle = this.color(mark ?? box.kind ?? "ink");
    context.fillRect(box.x - width / 2, box.y - height / 2, width, height);
  }

  drawBox(context, box) {
    const { model, series, selected } = this.page;
    const [left, top] = [box.x - BOX.width / 2, box.y - BOX.height / 2];
    const outline = new Path2D();
    outline.roundRect(left, top, BOX.width, BOX.height, box.isPort ? BOX.height / 2 : 7);
    context.fillStyle = this.color(box.isPort ? "ink" : "paper");
    context.fill(outline);

    const value = series?.valueOf(box);
    const isAlarming = this.isAlarming(box);
    if (!box.isPort) {
      context.save();
      context.clip(outline);
      context.fillStyle = this.color(box.kind);
      context.fillRect(left, top, 5, BOX.height);
      context.globalAlpha *= isAlarming ? 0.12 : 0.3 * Math.min(1, (value ?? 0) / (series?.most ?? 1));
      context.fillStyle = this.color(isAlarming ? "bad" : "heat");
      context.fillRect(left + 5, top, BOX.width, BOX.height);
      context.restore();
    }
    const isSuspect = isAlarming || model.suspects.has(box);
    context.strokeStyle = this.color(isSuspect ? "bad" : box === selected ? "accent" : "rule");
    context.lineWidth = box === selected || box === model.culprit ? 2.2 : 1.2;
    context.setLineDash(isSuspect && !isAlarming ? [4, 3] : []);
    context.stroke(outline);
    context.setLineDash([]);

    const write = (text, y, font, color) => {
      context.font = font;
      context.fillStyle = this.color(box.isPort ? "paper" : color);
      context.textAlign = box.isPort ? "center" : "left";
      context.fillText(this.fitted(text, BOX.width - 26), box.isPort ? box.x : left + 14, y);
    };
    write(box.isPort ? box.name : box.op, box.y - 7, this.font(12, 600), "ink");
    write(box.type.replace(/(?<=[\d?])x(?=[\d?])/g, "×"), box.y + 9, this.font(11), "muted");
    if (value === undefined) return;
    // Above the corner, where no edge ends.
    context.textAlign = "right";
    context.font = this.font(10, isAlarming ? 600 : 400);
    context.fillStyle = this.color(isAlarming ? "bad" : "muted");
    context.fillText(series.format(value), left + BOX.width - 2, top - 7);
  }
}
