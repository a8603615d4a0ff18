// The durations of one region's calls, on a logarithmic axis.

class LatencyHistogram {
  static PER_DOUBLING = 32; // as in analysis/histogram.h
  static AXIS = 18;

  constructor() {
    this.canvas = $("histogram");
    this.bars = [];
    addTips(this.canvas, (x) => this.describe(x));
  }

  static bucketStart(bucket) {
    const shift = Math.max(Math.floor(bucket / LatencyHistogram.PER_DOUBLING), 1) - 1;
    return (bucket - shift * LatencyHistogram.PER_DOUBLING) * 2 ** shift;
  }

  // Joins buckets until there are few enough bars to see.
  static makeBars(pairs) {
    const [first, last] = [pairs[0], pairs.at(-2)];
    let size = 1;
    while ((last - first) / size > 60) size *= 2;
    const start = Math.max(0, Math.floor(first / size) - 2);
    const bars = Array.from({ length: Math.floor(last / size) + 3 - start }, (_, i) => ({
      from: Math.max(0.5, LatencyHistogram.bucketStart((start + i) * size)),
      to: LatencyHistogram.bucketStart((start + i + 1) * size),
      count: 0,
    }));
    for (let i = 0; i < pairs.length; i += 2) bars[Math.floor(pairs[i] / size) - start].count += pairs[i + 1];
    return bars;
  }

  show(row) {
    this.row = row;
    this.bars = row?.histogram.length ? LatencyHistogram.makeBars(row.histogram) : [];
    this.total = this.bars.reduce((sum, bar) => sum + bar.count, 0);
    $("latency-name").textContent = row?.label ?? "";
    $("latency-facts").textContent = this.total
      ? `${formatCalls(this.total)} ${row.sampled ? "seen" : "ended"}, ` +
        `from ${formatDuration(row.min_ns)} to ${formatDuration(row.max_ns)}`
      : "No call was timed to its end.";
  }

  xOf(ns) {
    const from = this.bars[0].from;
    return (Math.log(ns / from) / Math.log(this.bars.at(-1).to / from)) * this.canvas.clientWidth;
  }

  describe(x) {
    const bar = this.bars.find((each) => x < this.xOf(each.to));
    if (!bar) return null;
    const range = `${formatDuration(bar.from)} to ${formatDuration(bar.to)}`;
    return [range, `${formatCalls(bar.count)}, ${formatPercent(bar.count / this.total)}`];
  }

  // Round durations, as many as have room.
  ticks(width) {
    const [from, to] = [this.bars[0].from, this.bars.at(-1).to];
    const decade = width / Math.log10(to / from);
    const factors = decade > 900 ? [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9] : decade > 180 ? [1, 2, 5] : [1];
    const all = Array.from({ length: 16 }, (_, power) => factors.map((factor) => factor * 10 ** power));
    const within = all.flat().filter((ns) => ns >= from && ns <= to);
    return within.length > 1 ? within : this.bars.map((bar) => bar.from);
  }

  drawAxis(pen, width, floor) {
    let free = 0;
    pen.fillStyle = theme("quiet");
    pen.fillRect(0, floor, width, 1);
    for (const ns of this.ticks(width)) {
      const text = formatDuration(ns).replace(/\.0+ /, " ");
      const x = this.xOf(ns);
      const textWidth = pen.measureText(text).width;
      const left = clamp(x - textWidth / 2, 0, width - textWidth);
      if (left < free) continue;
      pen.fillRect(x, floor, 1, 4);
      pen.fillText(text, left, floor + 11);
      free = left + textWidth + 10;
    }
  }

  // Like flags that fly towards the wider side, with no pole through another's text.
  drawQuantiles(pen, width, floor) {
    const leftwards = this.xOf(this.row.p50_ns) > width - this.xOf(this.row.p99_ns);
    pen.fillStyle = theme("text");
    (leftwards ? ["p99", "p90", "p50"] : ["p50", "p90", "p99"]).forEach((name, line) => {
      const ns = this.row[`${name}_ns`];
      const text = `${name} ${formatDuration(ns)}`;
      const x = this.xOf(Math.max(ns, 0.5));
      const y = 7 + 13 * line;
      const textWidth = pen.measureText(text).width;
      pen.globalAlpha = 0.4;
      pen.fillRect(x, y - 5, 1, floor - y + 5);
      pen.globalAlpha = 1;
      pen.fillText(text, clamp(leftwards ? x - textWidth - 3 : x + 4, 0, width - textWidth), y);
    });
  }

  draw() {
    const { pen, width, height } = startDrawing(this.canvas);
    if (!this.total) return;
    const floor = height - LatencyHistogram.AXIS;
    const most = Math.max(...this.bars.map((bar) => bar.count));
    pen.fillStyle = colourOf(plainName(this.row));
    for (const bar of this.bars.filter((each) => each.count)) {
      // A single slow call among millions must still show.
      const tall = Math.max(3, (bar.count / most) * (floor - 42));
      const x = this.xOf(bar.from);
      pen.fillRect(x, floor - tall, Math.max(1, this.xOf(bar.to) - x - 1), tall);
    }
    this.drawAxis(pen, width, floor);
    this.drawQuantiles(pen, width, floor);
  }
}
