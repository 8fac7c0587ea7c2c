// A graph of the report as boxes and edges, with what is measured of each box.

const KINDS = [
  ["rounding", /quant|^cast$/i],
  ["layer", /conv(?!ert)|matmul|mmul|fully|gemm|dense|lstm|gru|rnn|svdf|einsum|attention|^nbg$/i],
  ["activation", /relu|^s?elu$|gelu|sigmoid|logistic|tanh|swish|softmax|softplus|^clip/i],
  ["pool", /pool|^mean$|reduce|resize|upsample/i],
  ["norm", /norm|^lrn$/i],
  ["control", /^(stateless)?(if|while)$|^loop|^scan$|call|switch|merge|^enter$|^exit$|iteration/i],
  ["movement", /shape|transpose|concat|slice|split|^pad|squeeze|expand|flatten|identity|gather|pack|tile|_?to_?/i],
];

const inThreeDigits = (number) => String(Number(number.toPrecision(3)));

const UNITS = {
  bytes(value) {
    const power = Math.min(4, Math.max(0, Math.floor(Math.log10(value) / 3)));
    return `${inThreeDigits(value / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
  },
  milliseconds: (value) => (value < 1 ? `${inThreeDigits(value * 1000)} µs` : `${inThreeDigits(value)} ms`),
  ratio: (value) => (value > 0 && value < 1e-4 ? value.toExponential(0) : `${inThreeDigits(value * 100)}%`),
  share: (value) => `${Number((value * 100).toFixed(1))}%`,
  gigaflops: (value) => `${inThreeDigits(value)} GFLOP/s`,
};

/** The numbers of one plot. Errors span many powers of ten, and so are drawn by their logarithm. */
class Series {
  constructor({ name, explanation, unit, points }, boxes) {
    Object.assign(this, { name, explanation, unit });
    // JSON has no infinity.
    this.points = points.map((point) => ({ ...point, value: point.value ?? Infinity, box: boxes[point.node] }));
    this.byBox = new Map();
    for (const point of this.points.filter((point) => point.box)) {
      if (!this.byBox.has(point.box)) this.byBox.set(point.box, []);
      this.byBox.get(point.box).push(point);
    }
    const values = this.points.map((point) => point.value).filter((value) => value > 0 && value < Infinity);
    this.most = values.reduce((a, b) => Math.max(a, b), 0) || 1;
    if (unit !== "ratio") return;
    this.highest = Math.ceil(Math.log10(this.most));
    const least = values.reduce((a, b) => Math.min(a, b), this.most);
    this.lowest = Math.max(this.highest - 9, Math.ceil(Math.log10(least)) - 1);
  }

  format(value) {
    return value === Infinity ? "∞" : UNITS[this.unit](value);
  }

  /** The height of a value's bar, from 0 to 1. */
  height(value) {
    if (this.unit !== "ratio") return value / this.most;
    return Math.min(1, Math.max(0, (Math.log10(value) - this.lowest) / (this.highest - this.lowest)));
  }

  ticks() {
    if (this.unit !== "ratio") return [0, this.most / 2, this.most];
    const stride = Math.ceil((this.highest - this.lowest) / 4);
    const ticks = [];
    for (let power = this.highest; power >= this.lowest; power -= stride) ticks.push(10 ** power);
    return ticks;
  }

  /** An operator may take several steps, whose times add up, or have several results, of which the worst counts. */
  valueOf(box) {
    const values = this.byBox.get(box)?.map((point) => point.value);
    return values?.reduce((a, b) => (this.unit === "milliseconds" ? a + b : Math.max(a, b)));
  }
}

class Model {
  constructor(graph, view = { series: [], tables: [], suspects: [] }) {
    const box = (fields) => ({ reads: [], writes: [], attributes: [], sources: [], readers: [], ...fields });
    const kindOf = (op) => KINDS.find(([, pattern]) => pattern.test(op))?.[0] ?? "arithmetic";
    this.title = graph.title;
    this.tensors = graph.tensors;
    this.tables = view.tables;
    // A node that only holds a constant is null.
    this.operatorAt = graph.nodes.map((node, index) => node && box({ ...node, index, kind: kindOf(node.op) }));
    this.operators = this.operatorAt.filter(Boolean);
    this.inputs = graph.inputs.map(({ name, tensor }) => box({ op: "Input", name, writes: [tensor], isPort: true }));
    this.outputs = graph.outputs.map(({ name, tensor }) => box({ op: "Output", name, reads: [tensor], isPort: true }));
    this.boxes = [...this.inputs, ...this.operators, ...this.outputs];
    this.series = view.series.map((series) => new Series(series, this.operatorAt));
    this.culprit = this.operatorAt[view.culprit];
    this.suspects = new Set(view.suspects.map((index) => this.operatorAt[index]));
    this.connect();
  }

  tensorsOf(ids) {
    return ids.filter((id) => id >= 0).map((id) => this.tensors[id]);
  }

  connect() {
    for (const tensor of this.tensors) tensor.readers = [];
    for (const box of this.boxes) {
      for (const tensor of this.tensorsOf(box.writes)) tensor.source ??= box;
    }
    for (const box of this.boxes) {
      const read = new Set(this.tensorsOf(box.reads));
      for (const tensor of read) tensor.readers.push(box);
      box.sources = [...new Set([...read].map((tensor) => tensor.source))].filter((source) => source && source !== box);
      for (const source of box.sources) source.readers.push(box);
      box.type = this.tensorsOf(box.writes.length ? box.writes : box.reads)[0]?.type ?? "";
    }
  }

  /** The boxes that have all the words of a query in their operator, their name or the names of their tensors. */
  search(query) {
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    return this.boxes.filter((box) => {
      const own = [...this.tensorsOf(box.writes), ...this.tensorsOf(box.reads).filter((tensor) => !tensor.source)];
      box.text ??= [box.op, box.name, ...own.map((tensor) => tensor.name)].join("\n").toLowerCase();
      return words.every((word) => box.text.includes(word));
    });
  }
}
