// What the graph and the plot share: a sharp canvas in the page's colours, drawn at most once a frame.

class Canvas {
  constructor(element) {
    this.element = element;
    this.context = element.getContext("2d");
    this.style = getComputedStyle(element);
    this.colors = new Map();
    new ResizeObserver(() => this.redraw()).observe(element);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
      this.colors.clear();
      this.redraw();
    });
  }

  get width() {
    return this.element.clientWidth;
  }

  get height() {
    return this.element.clientHeight;
  }

  color(name) {
    if (!this.colors.has(name)) this.colors.set(name, this.style.getPropertyValue(`--${name}`));
    return this.colors.get(name);
  }

  font(size, weight = 400) {
    return `${weight} ${size}px ${this.color("font")}`;
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.element.width = Math.round(this.width * devicePixelRatio);
      this.element.height = Math.round(this.height * devicePixelRatio);
      this.context.scale(devicePixelRatio, devicePixelRatio);
      this.context.textBaseline = "middle";
      this.draw(this.context);
    });
  }

  /** As much of a text as fits, in the current font. */
  fitted(text, width) {
    const fits = (part) => this.context.measureText(part).width <= width;
    let part = text.slice(0, width / 3);
    if (part === text && fits(text)) return text;
    while (part && !fits(`${part}…`)) part = part.slice(0, -1);
    return `${part}…`;
  }
}
