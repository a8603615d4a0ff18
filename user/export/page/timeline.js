// Each thread's calls against the wall clock. A stroke is one call or, as export/sketch.h says, many.

class Timeline {
  static AXIS = 22;
  static HEADING = 18;
  static MARKS = ["open", "unwound", "unmeasured", "cut by the window"];
  static IRREGULAR = 0b0111; // as bits of MARKS
  static LONGER = 0b1001; // than it is drawn
  static LEAST_SPAN_NS = 100;

  constructor(onChoose) {
    this.canvas = $("timeline");
    this.names = data.timeline.names;
    this.makeLanes();
    this.view = this.whole;
    this.range = null;
    this.listenToPointer(onChoose);
    this.listenToControls();
    $("timeline-section").hidden = !this.lanes.length;
    $("timeline-note").textContent = Timeline.note();
  }

  static note() {
    const { grain_ns: grain, omitted } = data.timeline;
    const joined = `Calls shorter than ${formatDuration(grain)} are joined with their neighbours. ` +
      "To see each one, select a range and export again with its --from and --to. ";
    const left = `${formatCalls(omitted)} too deep, or on too many threads, are not drawn.`;
    return (grain ? joined : "") + (omitted ? left : "");
  }

  static makeStrokes(numbers) {
    const strokes = [];
    for (let i = 0, begin = 0; i < numbers.length; ) {
      const [step, length, name, marks, calls] = numbers.slice(i, (i += 5));
      const [busy, longest] = calls > 1 ? numbers.slice(i, (i += 2)) : [length, length];
      begin += step;
      strokes.push({ begin, end: begin + length, name, marks, calls, busy, longest });
    }
    return strokes;
  }

  makeLanes() {
    const order = (a, b) => a.run - b.run || a.pid - b.pid || a.tid - b.tid || a.number - b.number;
    const from = data.window?.from_ns ?? 0;
    this.whole = { from, to: from + Math.max(data.duration_ns, Timeline.LEAST_SPAN_NS) };
    this.lanes = data.timeline.lanes.sort(order);
    this.height = Timeline.AXIS;
    for (const lane of this.lanes) {
      const further = lane.number ? `, lane ${lane.number + 1}` : "";
      lane.title = `${lane.thread} (tid ${lane.tid}${further}) of ${lane.process}`;
      lane.levels = lane.levels.map(Timeline.makeStrokes).filter((level) => level.length);
      lane.top = this.height + Timeline.HEADING;
      this.height = lane.top + lane.levels.length * ROW_HEIGHT + 3;
      for (const level of lane.levels) this.whole.to = Math.max(this.whole.to, level.at(-1).end);
    }
  }

  listenToPointer(onChoose) {
    let drag = null;
    addTips(this.canvas, (x, y) => !drag && this.describe(this.strokeAt(x, y)));
    this.canvas.onpointerdown = (event) => {
      drag = { x: event.offsetX, time: this.timeOf(event.offsetX), moves: event.shiftKey };
      this.canvas.setPointerCapture(event.pointerId);
    };
    this.canvas.onpointermove = (event) => {
      if (!drag || (!drag.far && Math.abs(event.offsetX - drag.x) < 3)) return;
      drag.far = true;
      if (drag.moves) this.move(drag.time - this.timeOf(event.offsetX));
      else this.select(drag.time, this.timeOf(event.offsetX));
    };
    this.canvas.onpointercancel = () => (drag = null);
    this.canvas.onpointerup = (event) => {
      const stroke = this.strokeAt(event.offsetX, event.offsetY);
      if (drag && !drag.far) {
        this.select(stroke?.begin, stroke?.end);
        if (stroke) onChoose(this.names[stroke.name]);
      }
      drag = null;
    };
    this.canvas.onwheel = (event) => {
      if (event.ctrlKey || event.metaKey) this.scale(this.timeOf(event.offsetX), 1.004 ** event.deltaY);
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.move(event.deltaX * this.perPixel);
      else return;
      event.preventDefault();
    };
  }

  listenToControls() {
    const middle = () => (this.view.from + this.view.to) / 2;
    const keys = {
      "+": () => this.scale(middle(), 0.5),
      "-": () => this.scale(middle(), 2),
      ArrowLeft: () => this.move(-100 * this.perPixel),
      ArrowRight: () => this.move(100 * this.perPixel),
    };
    this.canvas.onkeydown = (event) => keys[event.key]?.();
    this.canvas.ondblclick = $("range-zoom").onclick = () => {
      if (this.range) this.show(this.range.from, this.range.to - this.range.from);
    };
    $("timeline-reset").onclick = () => this.show(this.whole.from, Infinity);
    $("timeline-box").onscroll = () => this.draw();
    $("range-copy").onclick = () => {
      getSelection().selectAllChildren($("range"));
      navigator.clipboard?.writeText($("range").textContent);
    };
  }

  get perPixel() {
    return (this.view.to - this.view.from) / this.canvas.clientWidth;
  }

  timeOf(x) {
    return this.view.from + x * this.perPixel;
  }

  show(start, wanted) {
    const all = this.whole.to - this.whole.from;
    const span = clamp(wanted, Timeline.LEAST_SPAN_NS, all);
    const from = clamp(start, this.whole.from, this.whole.to - span);
    this.view = { from, to: from + span };
    $("timeline-reset").disabled = span === all;
    this.draw();
  }

  move(ns) {
    this.show(this.view.from + ns, this.view.to - this.view.from);
  }

  scale(fixed, factor) {
    const span = Math.max((this.view.to - this.view.from) * factor, Timeline.LEAST_SPAN_NS);
    this.show(fixed - ((fixed - this.view.from) * span) / (this.view.to - this.view.from), span);
  }

  // An offset would mean another moment in each of several recordings.
  static option(ns) {
    if (data.files > 1) return formatMoment(ns, 9);
    return `${Math.floor(ns / 1e9)}.${String(ns % 1e9).padStart(9, "0")}s`;
  }

  select(one, other) {
    const within = (ns) => Math.round(clamp(ns, this.whole.from, this.whole.to));
    const [from, to] = [within(Math.min(one, other)), within(Math.max(one, other))];
    this.range = to > from ? { from, to } : null;
    $("range").textContent = this.range ? `--from ${Timeline.option(from)} --to ${Timeline.option(to)}` : "";
    $("range-copy").disabled = $("range-zoom").disabled = !this.range;
    this.draw();
  }

  // Selects the longest call of a row, and shows it with some of what was around it.
  showSlowest(row) {
    const [begin, end] = [row.max_at_ns, row.max_at_ns + row.max_ns];
    const holds = (stroke) => stroke?.begin <= begin && this.names[stroke.name] === plainName(row);
    const lane = this.lanes.find(({ levels }) => levels.some((level) => holds(level[Timeline.seek(level, end)])));
    if (lane) $("timeline-box").scrollTop = lane.top - Timeline.AXIS - Timeline.HEADING;
    this.select(begin, end);
    this.show(begin - row.max_ns, 3 * row.max_ns);
    $("timeline-section").scrollIntoView({ block: "nearest" });
  }

  // The index of the first stroke that ends at `ns` or later.
  static seek(level, ns) {
    let [low, high] = [0, level.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (level[middle].end < ns) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  // The longest within a pixel of the point.
  strokeAt(x, y) {
    const down = y + $("timeline-box").scrollTop;
    const lane = y > Timeline.AXIS ? this.lanes.findLast((each) => each.top <= down) : null;
    const level = lane?.levels[Math.floor((down - lane.top) / ROW_HEIGHT)] ?? [];
    const until = this.timeOf(x + 1);
    let best = null;
    for (let i = Timeline.seek(level, this.timeOf(x - 1)); level[i]?.begin <= until; i++) {
      if (!best || level[i].longest > best.longest) best = level[i];
    }
    return best;
  }

  describe(stroke) {
    if (!stroke) return null;
    const name = this.names[stroke.name];
    const marks = Timeline.MARKS.filter((_, bit) => stroke.marks & (1 << bit)).join(", ");
    const when = `${formatDuration(stroke.end - stroke.begin)} from ${wallClock(stroke.begin, 6).time}`;
    if (stroke.calls === 1) return [name, when, marks];
    return [
      `${formatCalls(stroke.calls)}, ${formatDuration(stroke.busy)} in all`,
      `within ${when}`,
      `longest: ${name}, ${formatDuration(stroke.longest)}`,
      marks && `some are ${marks}`,
    ];
  }

  // Strokes that share a pixel are drawn as the longest of them, as strong as the pixel is busy.
  drawLevel(pen, level, y, width) {
    const perPixel = this.perPixel;
    const xOf = (ns) => clamp((ns - this.view.from) / perPixel, 0, width);
    for (let i = Timeline.seek(level, this.view.from); level[i]?.begin <= this.view.to; ) {
      const first = level[i++];
      const left = xOf(first.begin);
      let { end, busy, marks } = first;
      let best = first;
      for (; i < level.length && level[i].end - first.begin <= perPixel; i++) {
        end = level[i].end;
        busy += level[i].busy;
        marks |= level[i].marks;
        if (level[i].longest > best.longest) best = level[i];
      }
      const name = this.names[best.name];
      const wide = xOf(end) - left;
      const length = () => `${marks & Timeline.LONGER ? "≥" : ""}${formatDuration(busy)}`;
      const texts = () => (best.calls > 1 ? ["", formatCalls(best.calls)] : [name, length()]);
      const strength = 0.55 + (0.45 * busy) / Math.max(end - first.begin, perPixel);
      drawBox(pen, name, texts, left, y, wide, strength);
      pen.fillStyle = "#d9480f";
      if (marks & Timeline.IRREGULAR) pen.fillRect(left, y, Math.max(wide - 1, 2), 2);
    }
  }

  // Ticks fall on round times of the wall clock.
  drawAxis(pen, width) {
    const power = Math.max(0, Math.floor(Math.log10(this.perPixel * 140)));
    const steps = [1, 2, 5, 10].map((factor) => factor * 10 ** power);
    const step = steps.find((each) => each >= this.perPixel * 140);
    const digits = clamp(9 - Math.floor(Math.log10(step) + 0.01), 0, 9);
    const start = Math.floor(this.view.from);
    pen.clearRect(0, 0, width, Timeline.AXIS);
    pen.fillStyle = theme("quiet");
    pen.fillRect(0, Timeline.AXIS - 2, width, 1);
    for (let ns = start - Number(localNs(start) % BigInt(step)) + step; ns < this.view.to; ns += step) {
      const x = Math.round((ns - this.view.from) / this.perPixel);
      pen.fillRect(x, 4, 1, Timeline.AXIS - 6);
      pen.fillText(wallClock(ns, digits).time, x + 4, 10);
    }
  }

  drawRange(pen, width, height) {
    const xOf = (ns) => clamp((ns - this.view.from) / this.perPixel, -2, width + 2);
    const [left, right] = [xOf(this.range.from), xOf(this.range.to)];
    pen.fillStyle = theme("accent");
    for (const x of [left - 1, right]) pen.fillRect(x, 0, 1, height);
    pen.globalAlpha = 0.14;
    pen.fillRect(left, 0, right - left, height);
    pen.globalAlpha = 1;
  }

  draw() {
    if (!this.lanes.length) return;
    const { pen, width, height, top } = startScrolledDrawing(this.canvas, this.height);
    const quiet = theme("quiet");
    for (const lane of this.lanes) {
      const y = lane.top - top;
      if (y - Timeline.HEADING > height || y + lane.levels.length * ROW_HEIGHT < 0) continue;
      pen.fillStyle = quiet;
      drawText(pen, lane.title, 0, y - Timeline.HEADING / 2, width);
      lane.levels.forEach((level, depth) => this.drawLevel(pen, level, y + depth * ROW_HEIGHT, width));
    }
    this.drawAxis(pen, width);
    if (this.range) this.drawRange(pen, width, height);
  }
}
