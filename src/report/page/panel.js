// The side panel: a summary, the results of a search, or the details of one box.

const MOST_LISTED = 200;

/** Attributes that a format stores as numbers. */
const ENUMS = new Map([
  ["tflite padding", ["SAME", "VALID"]],
  ["tflite fused_activation_function", ["NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT"]],
]);

/** Strings among the children become text nodes, so that no name from a model is ever read as markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

const link = (text, onclick) => element("button", { className: "link", onclick }, text);
const aside = (text) => text && element("p", { className: "muted" }, text);
const section = (heading, parts) => (parts.length ? [element("h2", {}, heading), ...parts] : []);

function firstFew(items, show) {
  const rest = items.length - MOST_LISTED;
  return [...items.slice(0, MOST_LISTED).map(show), ...(rest > 0 ? [aside(`and ${rest} more`)] : [])];
}

function table(heading, [columns, ...rows]) {
  const row = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  const head = columns.length ? [row("th", columns)] : [];
  const made = element("table", { className: head.length ? "columns" : "" }, head, rows.map((cells) => row("td", cells)));
  return section(heading, rows.length ? [made] : []);
}

class Panel {
  constructor(container, page) {
    Object.assign(this, { container, page });
  }

  show(...parts) {
    this.container.replaceChildren(...parts.flat().filter(Boolean));
    this.container.scrollTop = 0;
  }

  entry(box, figure) {
    const cells = [box.op, box.name, figure].map((text) => element("span", {}, text));
    return element("button", { className: "entry", onclick: () => this.page.goTo(box) }, cells);
  }

  finding() {
    const { report, model, selected } = this.page;
    if (!report.finding) return null;
    const lines = report.finding.split("\n").map((line) => element("p", {}, line.trim()));
    const way = model.culprit && selected !== model.culprit && link("Show the operator", () => this.page.goTo(model.culprit));
    return element("div", { className: `finding ${report.tone === "bad" ? "alarm" : ""}` }, lines, way);
  }

  showSummary() {
    const { report, model, series } = this.page;
    const tables = (list) => list.flatMap(({ heading, rows }) => table(heading, rows));
    const ranked = [...(series?.byBox.keys() ?? [])].map((box) => ({ box, value: series.valueOf(box) }));
    const greatest = ranked.filter(({ value }) => value > 0).sort((a, b) => b.value - a.value).slice(0, 5);
    this.show(
      this.finding(),
      tables(report.tables),
      section(`${series?.name}: the greatest`, greatest.map(({ box, value }) => this.entry(box, series.format(value)))),
      section("Inputs and outputs", firstFew([...model.inputs, ...model.outputs], (box) => this.entry(box, box.type))),
      tables(model.tables),
    );
  }

  showFound(boxes) {
    const heading = element("h2", {}, `${boxes.length} ${boxes.length === 1 ? "match" : "matches"}`);
    this.show(heading, firstFew(boxes, (box) => this.entry(box, "")));
  }

  tensor(tensor, neighbours, word) {
    return element(
      "div",
      { className: "tensor" },
      element("p", {}, tensor.name),
      aside([tensor.type, tensor.values].filter(Boolean).join(": ")),
      aside(tensor.scale),
      firstFew(neighbours, (box) => element("p", {}, link(`${word} ${box.op}`, () => this.page.goTo(box)))),
    );
  }

  showBox(box) {
    const { model } = this.page;
    const measured = model.series.filter((series) => series.byBox.has(box));
    const points = measured.flatMap((series) => series.byBox.get(box));
    const other = this.page.otherModel();
    const counterpart = box === model.culprit ? other?.culprit : other?.operatorAt[points[0]?.counterpart];
    const spelt = (name, text) => ENUMS.get(`${this.page.format} ${name}`)?.[Number(text)] ?? text;
    const attribute = ([name, text, body]) => [name, body ? link(text, () => this.page.open(body)) : spelt(name, text)];
    this.show(
      box === model.culprit && this.finding(),
      element("h1", {}, box.op),
      element("p", { id: "name" }, box.name),
      aside(box.isPort ? "" : `operator ${box.index}`),
      table("Figures", [[], ...measured.map((series) => [series.name, series.format(series.valueOf(box))])]),
      firstFew(points.map((point) => point.note).filter(Boolean), aside),
      counterpart && link(`Show ${counterpart.op} in ${other.title}`, () => this.page.open(other.index, counterpart)),
      table("Attributes", [[], ...box.attributes.map(attribute)]),
      section("Reads", firstFew(model.tensorsOf(box.reads), (it) => this.tensor(it, it.source ? [it.source] : [], "from"))),
      section("Writes", firstFew(model.tensorsOf(box.writes), (it) => this.tensor(it, it.readers, "to"))),
    );
  }
}
