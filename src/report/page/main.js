// Holds what is shown and selected, and ties the graph, the plot and the panel together.

const byId = (id) => document.getElementById(id);

/** Laying out takes turns with the user's input, this many milliseconds at a time. */
const TURN = 30;

class Page {
  constructor(report) {
    this.report = report;
    this.models = new Map();
    this.graph = new GraphCanvas(byId("graph"), this);
    this.plot = new PlotCanvas(byId("plot"), byId("caption"), this);
    this.panel = new Panel(byId("panel"), this);
    document.title = `${report.views.map((_, i) => report.graphs[i].title).join(" and ")} · nnferry`;
    Object.assign(byId("verdict"), { textContent: report.verdict, className: report.tone, hidden: !report.verdict });
    byId("verdict").onclick = () => this.clear();
    byId("zoom-in").onclick = () => this.graph.zoom(1.4);
    byId("zoom-out").onclick = () => this.graph.zoom(1 / 1.4);
    byId("zoom-fit").onclick = () => this.graph.fit();
    byId("search").oninput = () => this.search();
    document.onkeydown = (event) => this.onKey(event);
    // Timers are slowed down, the more so in a tab in the background.
    this.turns = new MessageChannel();
    this.turns.port1.onmessage = () => this.layOut();
    this.open(report.firstShown);
  }

  modelAt(index) {
    if (!this.models.has(index)) {
      this.models.set(index, Object.assign(new Model(this.report.graphs[index], this.report.views[index]), { index }));
    }
    return this.models.get(index);
  }

  otherModel() {
    return this.report.views.length === 2 && this.model.index < 2 ? this.modelAt(1 - this.model.index) : undefined;
  }

  /** Shows one of the models, or the body of an operator. */
  open(index, box) {
    const { graphs, views } = this.report;
    this.model = this.modelAt(index);
    this.format = views[index]?.format ?? this.format;
    this.layout = this.model.layout ??= new Layout(this.model);
    const tabs = [...new Set([...views.keys(), index])];
    this.fillButtons("tabs", tabs, index, (i) => graphs[i].title, (i) => this.open(i));
    this.selected = this.wanted = undefined;
    this.showSeries(this.model.series.find((series) => series.name === this.series?.name) ?? this.model.series[0]);
    this.search();
    const isNew = !this.layout.bands.length;
    this.layOut();
    if (box ?? (isNew && this.model.culprit)) this.goTo(box ?? this.model.culprit);
  }

  fillButtons(id, items, current, label, choose) {
    const button = (item) => element("button", { ariaPressed: item === current, onclick: () => choose(item) }, label(item));
    byId(id).replaceChildren(...items.map(button));
  }

  showSeries(series) {
    this.series = series;
    byId("plots").hidden = !series;
    this.fillButtons("series", this.model.series, series, (one) => one.name, (one) => this.showSeries(one));
    this.plot.hover(undefined);
    this.select(this.selected);
  }

  layOut() {
    const { layout } = this;
    for (const start = performance.now(); !layout.isDone && performance.now() - start < TURN; ) layout.placeNextBand();
    byId("progress").textContent = layout.isDone ? "" : `Laying out: ${Math.floor((100 * layout.bands.length) / layout.total)}%`;
    if (this.wanted) this.goTo(this.wanted);
    if (layout.isDone) performance.mark("laid out");
    else this.turns.port2.postMessage(null);
    this.graph.redraw();
  }

  select(box) {
    this.selected = box;
    this.wanted = undefined;
    if (box) this.panel.showBox(box);
    else if (this.found) this.panel.showFound([...this.found]);
    else this.panel.showSummary();
    this.graph.redraw();
  }

  /** Selects a box, and brings it into sight as soon as it has a place. */
  goTo(box) {
    if (box !== this.selected) this.select(box);
    this.wanted = box.y === undefined ? box : undefined;
    if (!this.wanted) this.graph.center(box);
  }

  search() {
    const query = byId("search").value.trim();
    this.found = query ? new Set(this.model.search(query)) : undefined;
    this.select(undefined);
  }

  clear() {
    byId("search").value = "";
    this.search();
  }

  goToNextFound(step) {
    const found = [...(this.found ?? [])];
    const place = found.indexOf(this.selected);
    if (found.length) this.goTo(found.at(place < 0 ? Math.min(0, step) : (place + step) % found.length));
  }

  onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const follow = (edges) => {
      const next = this.selected ? this.selected[edges][0] : this.model.boxes[0];
      if (next) this.goTo(next);
    };
    const inSearch = { Enter: () => this.goToNextFound(event.shiftKey ? -1 : 1) };
    const elsewhere = {
      "/": () => byId("search").select(),
      "+": () => this.graph.zoom(1.4),
      "-": () => this.graph.zoom(1 / 1.4),
      0: () => this.graph.fit(),
      ArrowDown: () => follow("readers"),
      ArrowUp: () => follow("sources"),
    };
    const action = { Escape: () => this.clear(), ...(event.target === byId("search") ? inSearch : elsewhere) }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}

const page = new Page(JSON.parse(byId("report").textContent));
requestAnimationFrame(() => performance.mark("shown"));
