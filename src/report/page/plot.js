// A bar for each layer. It marks the layers that the graph has in sight, and a click on a bar goes to its operator.

const MARGIN = { left: 76, top: 14, bottom: 12 };
const WIDEST_BAR = 120;

class PlotCanvas extends Canvas {
  constructor(element, caption, page) {
    super(element);
    Object.assign(this, { caption, page });
    element.addEventListener("pointermove", (event) => {
      this.hover(this.pointAt(event.offsetX));
      if (event.buttons && this.hovered?.box) page.goTo(this.hovered.box);
    });
    element.addEventListener("pointerleave", () => this.hover(undefined));
    element.addEventListener("pointerdown", (event) => {
      const box = this.pointAt(event.offsetX)?.box;
      if (box) page.goTo(box);
    });
  }

  get pitch() {
    return Math.min(WIDEST_BAR, (this.width - MARGIN.left) / this.page.series.points.length);
  }

  /** Where bars are too thin to aim at, the highest one nearby. */
  pointAt(x) {
    const reach = this.pitch < 3 ? 3 : 0;
    const [first, last] = [x - reach, x + reach].map((edge) => Math.floor((edge - MARGIN.left) / this.pitch));
    const near = last < 0 ? [] : this.page.series.points.slice(Math.max(0, first), last + 1);
    return near.reduce((best, point) => (point.value > best.value ? point : best), near[0]);
  }

  hover(point) {
    const { series } = this.page;
    this.hovered = point;
    const parts = point ? [series.format(point.value), point.box?.op, point.box?.name ?? point.label] : [series?.explanation];
    this.caption.textContent = parts.filter(Boolean).join("  ·  ");
    this.redraw();
  }

  draw(context) {
    const { series, selected, graph } = this.page;
    if (!series) return;
    const foot = this.height - MARGIN.bottom;
    const rise = (value) => series.height(value) * (foot - MARGIN.top);
    context.font = this.font(10);
    context.textAlign = "right";
    for (const tick of series.ticks()) {
      const y = Math.round(foot - rise(tick));
      context.fillStyle = this.color("rule");
      context.fillRect(MARGIN.left, y, this.width, 1);
      context.fillStyle = this.color("muted");
      context.fillText(tick === 0 ? "0" : series.format(tick), MARGIN.left - 8, y);
    }
    const { pitch } = this;
    const drawBar = (point, i, color, least) => {
      const width = Math.max(least, pitch < 4 ? pitch : pitch * 0.8);
      const height = Math.max(least, rise(point.value));
      context.fillStyle = this.color(color);
      context.fillRect(MARGIN.left + (i + 0.5) * pitch - width / 2, foot - height, width, height);
    };
    series.points.forEach((point, i) => {
      drawBar(point, i, "bar", 1);
      context.fillStyle = this.color("muted");
      if (graph.inSight.has(point.box)) context.fillRect(MARGIN.left + i * pitch, foot + 5, Math.max(2, pitch + 0.5), 3);
    });
    // Afterwards, so that no neighbour covers them.
    series.points.forEach((point, i) => {
      if (point === this.hovered) drawBar(point, i, "ink", 3);
      else if (point.alarming) drawBar(point, i, "bad", 3);
      else if (selected && point.box === selected) drawBar(point, i, "accent", 3);
    });
  }
}
