// Places a model's boxes with dagre. Its time grows faster than the graph, so it gets one band of boxes at a time, cut
// where the fewest tensors cross. An edge that skips far ahead runs in a lane beside the bands.

const BOX = { width: 188, height: 42 };
const RANK_GAP = 22;
const BAND = { least: 40, most: 100 };
const LANES = { count: 10, gap: 9 };

/** Each box after its sources, with side branches just before their reader. An edge back in the file closes a loop. */
function readingOrder(boxes) {
  for (const box of boxes) {
    box.earlier = box.sources.filter((source) => source.depth !== undefined);
    box.depth = box.earlier.reduce((most, source) => Math.max(most, source.depth + 1), 0);
    box.isEnd = true;
    for (const source of box.earlier) source.isEnd = false;
  }
  const order = [];
  const seen = new Set();
  const visit = (box) => {
    seen.add(box);
    return { box, pending: [...box.earlier].reverse().sort((a, b) => a.depth - b.depth) };
  };
  const ends = boxes.filter((box) => box.isEnd).sort((a, b) => b.depth - a.depth);
  for (const end of ends) {
    const path = seen.has(end) ? [] : [visit(end)];
    while (path.length) {
      const source = path.at(-1).pending.pop();
      if (source) {
        if (!seen.has(source)) path.push(visit(source));
        continue;
      }
      const { box } = path.pop();
      // An output, say, belongs beside what it reads and not at the far end.
      const leaves = box.readers.filter((next) => !seen.has(next) && next.isEnd && next.sources.length === 1);
      for (const next of [box, ...leaves]) {
        seen.add(next);
        next.place = order.push(next) - 1;
      }
    }
  }
  return order;
}

function cutIntoBands(order) {
  const crossing = new Array(order.length + 1).fill(0);
  for (const box of order) {
    box.lastReader = box.readers.reduce((last, reader) => Math.max(last, reader.place), box.place);
    crossing[box.place + 1] += 1;
    crossing[box.lastReader + 1] -= 1;
  }
  for (let i = 1; i < crossing.length; ++i) crossing[i] += crossing[i - 1];
  const bands = [];
  for (let first = 0, end; first < order.length; first = end) {
    end = Math.min(first + BAND.most, order.length);
    for (let i = end; i >= first + BAND.least; --i) if (crossing[i] < crossing[end]) end = i;
    const band = { index: bands.length, boxes: order.slice(first, end), edges: [] };
    for (const box of band.boxes) box.band = band;
    bands.push(band);
  }
  return bands;
}

const skipsFar = (from, to) =>
  from.band !== to.band ||
  to.place < from.place ||
  (from.readers.length > 1 && to.place - from.place > 24 && to.depth - from.depth > 16);

class Layout {
  constructor(model) {
    this.pending = cutIntoBands(readingOrder(model.boxes));
    this.total = this.pending.length;
    this.bands = [];
    this.farEdges = [];
    this.laneEnds = new Array(LANES.count).fill(-1);
    this.bounds = { left: 0, right: 0, top: 0, bottom: 0 };
  }

  get isDone() {
    return this.bands.length === this.total;
  }

  placeNextBand() {
    const band = this.pending[this.bands.length];
    const graph = new dagre.graphlib.Graph().setGraph({ nodesep: 20, edgesep: 14, ranksep: RANK_GAP });
    for (const box of band.boxes) graph.setNode(`n${box.place}`, { ...BOX });
    for (const to of band.boxes) {
      for (const from of to.sources) if (!skipsFar(from, to)) graph.setEdge(`n${from.place}`, `n${to.place}`, { from, to });
    }
    dagre.layout(graph);

    // The band goes below the last, and so far to the side that the edge between them runs straight.
    const last = this.bands.at(-1);
    const joint = last?.boxes.at(-1);
    const entry = band.boxes.find((box) => box.sources.includes(joint)) ?? band.boxes[0];
    const left = (joint?.x ?? 0) - graph.node(`n${entry.place}`).x;
    const top = last ? last.bottom + RANK_GAP : 0;
    const moved = ({ x, y }) => ({ x: x + left, y: y + top });
    for (const box of band.boxes) Object.assign(box, moved(graph.node(`n${box.place}`)));
    for (const id of graph.edges()) {
      const { from, to, points } = graph.edge(id);
      const bends = points.slice(2, -2).map(moved);
      // It is clear of the boxes that it passes from their head to their foot.
      if (bends.length) bends.unshift({ x: bends[0].x, y: bends[0].y - BOX.height / 2 });
      if (bends.length) bends.push({ x: bends.at(-1).x, y: bends.at(-1).y + BOX.height / 2 });
      band.edges.push(edgeBetween(from, to, bends));
    }
    const xs = [...band.boxes, ...band.edges.flatMap((edge) => edge.points)].map((point) => point.x);
    band.left = xs.reduce((a, b) => Math.min(a, b)) - BOX.width / 2;
    band.right = xs.reduce((a, b) => Math.max(a, b)) + BOX.width / 2;
    band.top = top;
    band.bottom = Math.max(...band.boxes.map((box) => box.y)) + BOX.height / 2;
    this.bands.push(band);
    this.bounds.left = Math.min(this.bounds.left, band.left);
    this.bounds.right = Math.max(this.bounds.right, band.right);
    this.bounds.bottom = band.bottom;
    this.routeFarEdges(band);
  }

  /** Those whose later end is in this band. */
  routeFarEdges(band) {
    for (const box of band.boxes) {
      for (const from of box.sources) if (from.band.index <= band.index && skipsFar(from, box)) this.route(from, box);
      for (const to of box.readers) if (to.band.index < band.index) this.route(box, to);
    }
  }

  route(from, to) {
    const gap = to.y - from.y - BOX.height;
    if (gap > 0 && gap < 2 * RANK_GAP) return this.farEdges.push(edgeBetween(from, to, []));
    if (from.lane === undefined) {
      const free = this.laneEnds.findIndex((end) => end < from.place);
      from.lane = free < 0 ? from.place % LANES.count : free;
      this.laneEnds[from.lane] = Math.max(this.laneEnds[from.lane], from.lastReader);
    }
    // All the edges of one tensor share a trunk, which moves out as later bands turn out wider.
    from.trunk ??= { x: Infinity };
    const [first, last] = [from.band.index, to.band.index].sort((a, b) => a - b);
    for (let i = first; i <= last; ++i) from.trunk.x = Math.min(from.trunk.x, this.bands[i].left - (from.lane + 2) * LANES.gap);
    this.bounds.left = Math.min(this.bounds.left, from.trunk.x);
    this.farEdges.push({ ...edgeBetween(from, to, []), trunk: from.trunk });
  }
}

/** From the foot of one box to the head of another. Its ends lean towards where it is going, so that edges fan out. */
function edgeBetween(from, to, bends) {
  const end = (box, towards, side) => ({
    x: box.x + Math.max(-BOX.width / 3, Math.min(BOX.width / 3, (towards.x - box.x) / 4)),
    y: box.y + (side * BOX.height) / 2,
  });
  const points = [end(from, bends[0] ?? to, 1), ...bends, end(to, bends.at(-1) ?? from, -1)];
  return { from, to, points, top: Math.min(from.y, to.y) - BOX.height, bottom: Math.max(from.y, to.y) + BOX.height };
}
